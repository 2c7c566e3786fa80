# The report's final system for paraphrases: a BiLSTM over the frozen encoder's token states.
cells: recipes.fine_bert.final:cells
results: fine_bert/final.jsonl
data: [quora]
methods: [frozen]
settings:
  encoder: google-bert/bert-base-uncased
  use_cnn: false
  pooling: bilstm
  pair_features: [difference]
  dropout: 0.1
  head_learning_rate: 1.0e-3
  epochs: 10
  patience: 10
  batch_size: 8
options:
  rows: null  # the most training rows
  output: null  # a folder to save the checkpoints in
