# SetFit's zero-shot learner.
measure: recipes.few_labels.peers:zero_shot
results: few_labels/zero_shot.jsonl
data: [ag_news, mr, cr, trec, tweet_emotion, clinc150, banking77, github_issues]
methods: [setfit]
options: {encoder: null}
threads: 1
needs: [setfit]
