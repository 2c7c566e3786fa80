# Each way to train from a language model's answers.
measure: recipes.annotating.measure:table
data: [banking77_llm, tweet_emotion_llm, tweet_sentiment_llm]
options: {encoder: null}
threads: 1
