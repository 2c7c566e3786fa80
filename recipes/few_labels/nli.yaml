# transformers' zero-shot pipeline, on the sets with few classes.
measure: recipes.few_labels.peers:zero_shot
results: few_labels/zero_shot.jsonl
data: [ag_news, mr, cr, trec, tweet_emotion, github_issues]
methods: [nli]
options: {encoder: null}
threads: 1
toy: {methods: [nearest-name]}
