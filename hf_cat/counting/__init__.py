"""Each class's share of a file. This needs no torch."""
