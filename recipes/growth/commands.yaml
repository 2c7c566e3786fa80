# The commands that read a whole large file.
measure: recipes.growth.measure:command
data: [banking77]
methods: [discover, count, names]
grid: {rows: [25000, 100000]}
options: {encoder: sentence-transformers/all-MiniLM-L6-v2}
threads: 1
toy: {rows: 60, methods: [count]}
