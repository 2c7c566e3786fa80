"""Checkpoints, their cards, the Hub and ONNX."""
