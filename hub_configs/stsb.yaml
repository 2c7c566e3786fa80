name: hf-cat-stsb
data: stsb
methods: [auto]
settings:
  encoder: intfloat/e5-small-v2
  seed: 0
license: cc-by-sa-4.0
tags: [semantic-similarity]
notes:
  - The encoder may have seen these or related pairs in its own training, which flatters the score.
