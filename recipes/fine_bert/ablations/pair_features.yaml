# Iterations 2, 5 and 7: concatenation, the absolute difference, and that with the cosine.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [quora, stsb]
methods: [concatenation, linear, cosine]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
