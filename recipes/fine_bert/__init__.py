"""The systems and iterations of "Fine BERT" (Millan, Baheti and Nguyen). See docs/fine-bert.md."""
