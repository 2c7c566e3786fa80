"""Measure `discover` and `count`."""
