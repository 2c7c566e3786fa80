# Section 3: time, memory and parameters, each method in a process of its own.
cells: recipes.beyond_fine_tuning.overhead:cells
data: [amazon, mr]
methods: [finetune, adapter, frozen, joint]
seeds: 3
settings:
  preset: paper
  encoder: google-bert/bert-base-uncased
  word_vectors: glove.6B.300d
  epochs: 20
  patience: 20
options:
  domains: [cnn-ns]
toy: {word_vectors: encoder, alpha: 1, methods: [frozen]}
