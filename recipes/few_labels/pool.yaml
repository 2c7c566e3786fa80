# A few labels, with and without the pool.
measure: recipes.few_labels.measure:with_the_pool
data: [ag_news, mr, cr, trec, tweet_emotion, clinc150, banking77, github_issues]
options: {rows_a_class: 4, encoder: null}
threads: 1
