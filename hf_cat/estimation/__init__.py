"""Scores beside true labels, and how they are worded."""
