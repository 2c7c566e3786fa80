name: hf-cat-quora
data: quora
methods: [auto]
settings:
  encoder: intfloat/e5-small-v2
  seed: 0
license: other
license_name: quora-terms-non-commercial
tags: [duplicate-questions, non-commercial]
notes:
  - Treat this model as non-commercial too.
  - The encoder may have seen these or related pairs in its own training, which flatters the score.
