name: hf-cat-trec
data: trec
methods: [auto]
settings:
  encoder: intfloat/e5-small-v2
  seed: 0
license: unknown  # this copy of the data states no terms
tags: [question-classification]
