# The constants of the head, derived from training rows that no other recipe draws.
measure: recipes.benchmark.constants:measure
first_seed: 100
options:
  sets: [mr, trec, tweet_emotion, banking77, clinc150, sib200_ja, tweet_sentiment_ar]
  draws: 2
  encoder: null
threads: 1
toy: {sets: [mr], draws: 1}
