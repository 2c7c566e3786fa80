"""`hf-cat serve`: a model behind the Hugging Face inference protocol."""
