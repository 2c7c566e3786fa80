# The quick model, on random labels.
measure: recipes.estimates.measure:one_draw
results: estimates/draws.jsonl
data: [mr, trec, tweet_emotion, banking77, clinc150, github_issues]
methods: [quick]
seeds: 20
first_seed: 100
grid: {labels: [100, 800]}
options: {encoder: null}
threads: 1
