# The report's final system for sentiment: a linear head, with the whole model trained.
cells: recipes.fine_bert.final:cells
results: fine_bert/final.jsonl
data: [sst5]
methods: [finetune]
settings:
  encoder: google-bert/bert-base-uncased
  use_cnn: false
  pooling: first
  dropout: 0.3
  learning_rate: 1.0e-5
  head_learning_rate: 1.0e-5
  schedule: constant
  epochs: 10
  patience: 10
  batch_size: 8
options:
  rows: null  # the most training rows
  output: null  # a folder to save the checkpoints in
