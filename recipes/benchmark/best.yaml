# --preset best, beside the default's second draw of 800 rows.
measure: recipes.benchmark.measure:score_and_time
results: benchmark/800.jsonl
data:
  [mr, trec, tweet_emotion, banking77, clinc150, nlupp_banking, sib200_ja, tweet_sentiment_ar,
   github_issues, newsgroups_long]
methods: [best]
first_seed: 2
options: {size: 800, encoder: null}
threads: 1
toy: {size: 40, methods: [frozen]}
