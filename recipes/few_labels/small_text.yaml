# small-text, with as many labels as suggest gets.
measure: recipes.few_labels.peers:by_small_text
data: [ag_news, mr, cr, trec, tweet_emotion, clinc150, banking77, github_issues]
options: {encoder: null}
threads: 1
needs: [small_text]
