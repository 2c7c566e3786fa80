name: hf-cat-yelp
data: yelp
methods: [auto, joint]
settings:
  encoder: intfloat/e5-small-v2
  seed: 0
license: cc-by-4.0
tags: [sentiment-analysis]
