"""The systems and iterations of "Fine BERT" (Millan, Baheti and Nguyen)."""
