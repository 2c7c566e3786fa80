# The class whose name's vector is nearest.
measure: recipes.few_labels.peers:zero_shot
results: few_labels/zero_shot.jsonl
data: [ag_news, mr, cr, trec, tweet_emotion, clinc150, banking77, github_issues]
methods: [nearest-name]
options: {encoder: null}
threads: 1
