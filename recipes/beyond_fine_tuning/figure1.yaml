# Figure 1: accuracy against the number of training rows.
cells: recipes.beyond_fine_tuning.experiments:accuracies
data: [mr]
methods: [finetune, frozen, joint]
seeds: 10
settings:
  preset: paper
  encoder: google-bert/bert-base-uncased
  word_vectors: glove.6B.300d
  epochs: 20
  patience: 20
options:
  domains: [cnn-ns]
  sizes: [100, 200, 500, 1000, 2000, 4000, 8000]
toy: {word_vectors: encoder, alpha: 1, sizes: [12, 40]}
