# The rows that suggest picks, beside twice as many random ones.
measure: recipes.few_labels.measure:chosen
data: [ag_news, mr, cr, trec, tweet_emotion, clinc150, banking77, github_issues]
options: {encoder: null}
threads: 1
