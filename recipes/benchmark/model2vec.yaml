# model2vec, with 16 rows a class of the English sets.
measure: recipes.benchmark.measure:score_and_time
results: benchmark/few.jsonl
data: [mr, trec, tweet_emotion, banking77, clinc150]
methods: [model2vec]
options: {size: few, encoder: null}
threads: 1
needs: [model2vec]
