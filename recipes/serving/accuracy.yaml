# Each form of a model. The other recipes here, but for scope, read what this saves in outputs/.
measure: recipes.serving.measure:accuracy
data: [banking77, clinc150, trec, ag_news, mr, github_issues]
options: {labels: 800, encoder: null}
threads: 1
toy: {labels: 60}
