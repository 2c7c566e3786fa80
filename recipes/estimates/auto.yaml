# The default method, which takes longer and so has fewer draws.
measure: recipes.estimates.measure:one_draw
results: estimates/draws.jsonl
data: [mr, trec, tweet_emotion, banking77, clinc150]
methods: [auto]
first_seed: 100
grid: {labels: [100, 800, suggest]}
options: {encoder: null}
threads: 1
toy: {labels: 100}
