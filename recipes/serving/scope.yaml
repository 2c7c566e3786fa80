# Whether familiarity tells off-topic texts from ordinary ones.
measure: recipes.serving.measure:scope
data: [clinc150, banking77, trec, ag_news]
options: {labels: 800, encoder: null}
threads: 1
toy: {labels: 60}
