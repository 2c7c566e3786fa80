# The defaults on pairs of texts.
measure: recipes.growth.measure:pairs
data: [stsb, quora]
options: {rows: 2000, encoder: null}
threads: 1
toy: {rows: 40}
