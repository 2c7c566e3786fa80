"""The files of a data set that is stored in parts."""

import logging
import os
import re
from collections.abc import Sequence
from glob import escape, glob
from itertools import takewhile
from pathlib import Path

from hf_cat.errors import CatError
from hf_cat.files.table import listing

SHARD = re.compile(r"(?i).*\.(parquet|(csv|tsv|jsonl|ndjson)(\.gz)?)")
JOURNAL = "_hf_cat_shards.jsonl"  # in a folder of answers
logger = logging.getLogger(__name__)


def find_shards(sources: Sequence[str | Path]) -> dict[str, Path]:
    """The shards in folders, patterns and files, each under its path from their common folder."""
    roots, shards = list[Path](), list[Path]()
    for source in sources:
        path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100  # keeping links
        if path.is_dir():
            root, pattern = path, str(Path(escape(str(path)), "**"))  # `rglob` skips linked folders
        elif path.exists():
            root, pattern = path.parent, escape(str(path))
        else:
            root = Path(*takewhile(lambda part: not is_pattern(part), path.parent.parts))
            pattern = str(path)
        matches = map(Path, glob(pattern, recursive=True))  # noqa: PTH207
        found = [file for file in matches if _is_data(file, root)]
        if len(others := [file for file in found if not SHARD.fullmatch(file.name)]) == len(found):
            raise CatError(f"{source} gives no Parquet, CSV, TSV or JSON Lines file.")
        if others:
            logger.warning(
                "Skipped, since they are no shards: %s.", listing(x.name for x in others)
            )
        roots.append(root)
        shards += set(found).difference(others)
    common = os.path.commonpath(roots)
    return {file.relative_to(common).as_posix(): file for file in sorted(shards)}


def is_pattern(name: str) -> bool:
    return bool(re.search(r"[*?[]", name)) and not Path(name).expanduser().exists()


def _is_data(file: Path, root: Path) -> bool:
    """Spark and its like start their own names with . or _, and earlier answers are no input."""
    inner = file.relative_to(root)
    is_hidden = any(part[0] in "._" for part in inner.parts)
    is_answer = any((root / folder / JOURNAL).exists() for folder in inner.parents[:-1])
    return file.is_file() and not (is_hidden or is_answer)
