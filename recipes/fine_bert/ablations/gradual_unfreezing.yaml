# Iteration 14: ten more of the encoder's weight tensors train each epoch.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [sst5, quora, stsb]
methods: [conv-tuned, conv-gradual]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
