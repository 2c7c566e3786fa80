"""Whether the figures that `train` prints come true."""
