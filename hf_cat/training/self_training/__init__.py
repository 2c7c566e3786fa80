"""Learn from the names of the classes, and from texts that nobody has labelled."""
