# model2vec and TF-IDF, on the labels and on the teacher's answers too.
measure: recipes.serving.peers:accuracy
data: [banking77, clinc150, trec, ag_news, mr, github_issues]
options: {encoder: null}
threads: 1
needs: [model2vec]
