"""Learn from a few labelled texts, and get an ordinary Hugging Face checkpoint."""
