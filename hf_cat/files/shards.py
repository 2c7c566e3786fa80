"""The files of a data set that is stored in parts."""

import os
import re
from collections.abc import Sequence
from glob import glob
from itertools import takewhile
from pathlib import Path

from hf_cat.errors import CatError

SHARD = re.compile(r"(?i).*\.(parquet|(csv|tsv|jsonl|ndjson)(\.gz)?)")


def find_shards(sources: Sequence[str | Path]) -> dict[str, Path]:
    """The shards in folders, patterns and files, each under its path from their common folder."""
    roots, shards = [], []
    for source in sources:
        path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100  # keeping links
        if path.is_dir():
            root, found = path, list(path.rglob("*"))
        elif path.exists():
            root, found = path.parent, [path]
        else:
            root = Path(*takewhile(lambda part: not is_pattern(part), path.parent.parts))
            found = list(map(Path, glob(str(path), recursive=True)))  # noqa: PTH207
        if not (found := [file for file in found if _is_shard(file, root)]):
            raise CatError(f"{source} gives no Parquet, CSV, TSV or JSON Lines file.")
        roots.append(root)
        shards += found
    common = os.path.commonpath(roots)
    return {file.relative_to(common).as_posix(): file for file in sorted(shards)}


def is_pattern(name: str) -> bool:
    return bool(re.search(r"[*?[]", name)) and not Path(name).expanduser().exists()


def _is_shard(file: Path, root: Path) -> bool:
    """Spark and its like start the names of their own files and folders with . or _"""
    is_hidden = any(part[0] in "._" for part in file.relative_to(root).parts)
    return bool(SHARD.fullmatch(file.name)) and not is_hidden and file.is_file()
