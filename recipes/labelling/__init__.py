"""How quickly the labelling page answers."""
