class CatError(ValueError):
    """The input is at fault. The message says what is wrong and how to put it right."""
