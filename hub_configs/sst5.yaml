name: hf-cat-sst5
data: sst5
methods: [auto]
settings:
  encoder: intfloat/e5-small-v2
  seed: 0
license: unknown  # this copy of the data states no terms
tags: [sentiment-analysis]
