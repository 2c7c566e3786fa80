# Iterations 3 and 4: a sentence's cluster as a further feature.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [sst5]
methods: [linear, k-means, k-means-low-rank, spectral-low-rank]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
