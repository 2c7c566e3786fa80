# Footnote 2: joint training from a CNN that was not trained first.
cells: recipes.beyond_fine_tuning.experiments:accuracies
results: beyond_fine_tuning/very_small.jsonl
data: [amazon, yelp, imdb]
methods: [finetune, joint, joint-untrained-cnn]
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
