"""Stages that train the encoder."""
