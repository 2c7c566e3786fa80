# Whether deleting an explanation's top words lowers the score.
measure: recipes.trust.measure:explanations
data: [yelp]
seeds: 2
options: {encoder: null}
threads: 1
