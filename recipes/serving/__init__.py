"""Accuracy and speed of each form in which a model can be served."""
