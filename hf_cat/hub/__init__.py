"""Checkpoints, their cards and the Hub."""
