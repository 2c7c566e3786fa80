"""Score, compare and examine models."""
