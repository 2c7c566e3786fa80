"""How large a file's contents may be, so that a small file cannot fill the memory."""

from hf_cat.errors import CatError

MAX_CELL_CHARACTERS = 5_000_000
MAX_EXPANSION = 100  # real texts compress to about a fifth
_ALWAYS_ALLOWED_BYTES = 10_000_000


def too_long(name: str, row: int) -> CatError:
    limit = f"{MAX_CELL_CHARACTERS:,} characters"
    return CatError(f"{name}, row {row}: a cell is over the limit of {limit}. Shorten it.")


def check_expansion(name: str, stored: int, unpacked: int, advice: str) -> None:
    """Refuse contents that are out of all proportion to the bytes that store them."""
    if unpacked > max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * stored):
        raise CatError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size. {advice}"
        )
