"""Predictions in NumPy, from a PyTorch or an ONNX back end. Only the first imports torch."""
