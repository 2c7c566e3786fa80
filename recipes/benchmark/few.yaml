# hf_cat and the quick baselines, with 16 rows a class.
measure: recipes.benchmark.measure:score_and_time
data: [mr, trec, tweet_emotion, banking77, clinc150, sib200_ja, tweet_sentiment_ar]
methods: [auto, auto-no-names, probe, tfidf]
seeds: 3
options: {size: few, encoder: null}
threads: 1
