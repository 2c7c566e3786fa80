# Table 2: every method on the three very small data sets.
cells: recipes.beyond_fine_tuning.experiments:accuracies
results: beyond_fine_tuning/very_small.jsonl
data: [amazon, yelp, imdb]
methods: [probe, finetune, adapter, cnn, cca, kcca, frozen, joint]
seeds: 10
settings:
  preset: paper
  encoder: google-bert/bert-base-uncased
  word_vectors: glove.6B.300d
  epochs: 20
  patience: 20
options:
  domains: [cnn-r, cnn-s, cnn-ns]
toy: {word_vectors: encoder, alpha: 1, domains: [cnn-s]}
