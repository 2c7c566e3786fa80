# Training on many labelled rows.
measure: recipes.growth.measure:command
results: growth/commands.jsonl
data: [banking77]
methods: [train]
grid: {rows: [2500, 10000]}
options: {encoder: sentence-transformers/all-MiniLM-L6-v2}
threads: 1
toy: {rows: 60}
