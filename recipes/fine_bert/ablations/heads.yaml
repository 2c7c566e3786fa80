# Iterations 5, 8, 10, 12 and 13: each head, frozen and fully tuned, on each task.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [sst5, quora, stsb]
methods: [linear, bilstm, conv, linear-tuned, bilstm-tuned, conv-tuned]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
toy: {data: [stsb]}
