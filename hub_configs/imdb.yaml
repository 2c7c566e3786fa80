name: hf-cat-imdb
data: imdb
settings:
  encoder: intfloat/e5-small-v2
  method: frozen
  seed: 0
license: cc-by-4.0
tags: [sentiment-analysis]
