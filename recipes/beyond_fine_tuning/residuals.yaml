# Appendix A.2: a classifier on what CCA discards.
cells: recipes.beyond_fine_tuning.experiments:accuracies
results: beyond_fine_tuning/very_small.jsonl
data: [amazon]
methods: [cca, residuals, frozen]
seeds: 10
settings:
  preset: paper
  encoder: google-bert/bert-base-uncased
  word_vectors: glove.6B.300d
  epochs: 20
  patience: 20
options:
  domains: [cnn-ns]
toy: {word_vectors: encoder, alpha: 1}
