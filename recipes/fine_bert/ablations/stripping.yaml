# Iterations 11 and 12: texts without punctuation or case.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [stsb]
methods: [conv, conv-stripped, conv-tuned, conv-tuned-stripped]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
