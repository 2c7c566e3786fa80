"""`CatError` where hf_cat is installed, and its base class where only the checkpoint is."""

try:
    from hf_cat.errors import CatError
except ImportError:
    CatError = ValueError  # type: ignore[assignment, misc]

__all__ = ["CatError"]
