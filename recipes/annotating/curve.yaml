# Accuracy against the number of requests.
measure: recipes.annotating.measure:point
data: [banking77_llm, tweet_emotion_llm, tweet_sentiment_llm]
grid: {count: [100, 300, 900]}
options: {encoder: null}
threads: 1
toy: {count: 30}
