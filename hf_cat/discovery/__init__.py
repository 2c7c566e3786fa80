"""From groups of texts to classes."""
