# Whether the audit finds the labels that were flipped.
measure: recipes.trust.measure:audit
data: [yelp]
seeds: 5
options: {encoder: null}
threads: 1
