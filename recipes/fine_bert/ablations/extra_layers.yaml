# Iteration 9: further linear layers after the BiLSTM.
cells: recipes.fine_bert.iterations:cells
results: fine_bert/iterations.jsonl
data: [sst5, quora, stsb]
methods: [bilstm, bilstm-deep]  # see systems.py
settings: {encoder: google-bert/bert-base-uncased, epochs: 10, patience: 10, batch_size: 8}
options:
  rows: null  # the most training rows
