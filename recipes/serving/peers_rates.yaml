# The peers' rows a second, on an idle machine.
measure: recipes.serving.peers:rates
data: [banking77, clinc150, trec, ag_news, mr, github_issues]
options: {encoder: null}
needs: [model2vec, setfit]
