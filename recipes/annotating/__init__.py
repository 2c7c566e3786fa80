"""What a language model's answers are worth, beside people's labels."""
