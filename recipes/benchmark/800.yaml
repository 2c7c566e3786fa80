# hf_cat's default, with 800 rows.
measure: recipes.benchmark.measure:score_and_time
data:
  [mr, trec, tweet_emotion, banking77, clinc150, nlupp_banking, sib200_ja, tweet_sentiment_ar,
   github_issues, newsgroups_long]
methods: [auto]
seeds: 3
options: {size: 800, encoder: null}
threads: 1
toy: {size: 40}
