# The quick model, on 100 labels that suggest picks.
measure: recipes.estimates.measure:one_draw
results: estimates/draws.jsonl
data: [mr, trec, tweet_emotion, banking77, clinc150, github_issues]
methods: [quick]
seeds: 10
first_seed: 100
grid: {labels: [suggest]}
options: {encoder: null}
threads: 1
