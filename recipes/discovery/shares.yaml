# The classes' shares, where they differ from those of training.
measure: recipes.discovery.shares:errors
data: [mr, subj, ag_news, tweet_emotion, trec, banking77]
options: {labelled: 300, encoder: null}
threads: 1
needs: [quapy, ppi_py]
toy: {labelled: 60}
