"""Teach a lone CNN the answers of a trained model."""
