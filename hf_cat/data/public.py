"""The recipes' data sets, under their documented path. A wheel has that folder in this place."""

from recipes.public_data import PUBLIC, load_public

__all__ = ["PUBLIC", "load_public"]
