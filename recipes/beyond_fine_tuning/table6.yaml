# Table 6: table 3 with CCA, and without adapters.
cells: recipes.beyond_fine_tuning.experiments:accuracies
results: beyond_fine_tuning/small.jsonl
data: [mr, mpqa, subj, trec]
methods: [probe, finetune, cnn, cca, frozen, joint]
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
