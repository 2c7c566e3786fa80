# SetFit, with 16 rows a class.
measure: recipes.benchmark.measure:score_and_time
results: benchmark/few.jsonl
data: [mr, trec, tweet_emotion, banking77, clinc150, sib200_ja, tweet_sentiment_ar]
methods: [setfit]
options: {size: few, encoder: null}
threads: 1
needs: [setfit]
