# Groups against the true classes, given their number.
measure: recipes.discovery.measure:groups
data: [banking77, clinc150, ag_news]
seeds: 2
options: {encoder: null}
threads: 1
needs: [bertopic]
