# From the classes' names and the pool, with no label.
measure: recipes.few_labels.measure:from_names
data: [ag_news, mr, cr, trec, tweet_emotion, clinc150, banking77, github_issues]
options: {encoder: null}
threads: 1
