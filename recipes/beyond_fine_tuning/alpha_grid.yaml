# Joint training once for each α of the paper's grid, beside α from the frozen stage.
cells: recipes.beyond_fine_tuning.experiments:accuracies
results: beyond_fine_tuning/very_small.jsonl
data: [amazon, yelp, imdb]
methods: [joint, joint-alpha-grid]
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
