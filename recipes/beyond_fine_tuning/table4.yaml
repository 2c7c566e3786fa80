# Table 4: texts that only the combination gets right.
cells: recipes.beyond_fine_tuning.experiments:rescues
data: [amazon, yelp, imdb]
methods: [kcca, frozen]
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
