"""From whatever the user names to its tables, by split."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from hf_cat.errors import CatError
from hf_cat.files.archives import is_clutter, refuse_dialogflow
from hf_cat.files.decoding import File, TextFile
from hf_cat.files.exports import read_export
from hf_cat.files.formats import SUFFIXES, file_tables
from hf_cat.files.limits import MAX_CELL_CHARACTERS, check_expansion
from hf_cat.files.names import SPLIT_NAMES
from hf_cat.files.options import ReadOptions
from hf_cat.files.python_objects import Source, object_tables
from hf_cat.files.table import Row, Table, listing

_HUB_ID = re.compile(r"(?P<repo>\w[\w.-]*(/\w[\w.-]*)?)(:(?P<config>[\w.-]+))?")
_HUB_TIMEOUT_SECONDS = 10
_FILE_SUFFIXES = (*SUFFIXES, ".gz", ".zip", ".yml", ".arff")


def open_tables(source: Source, options: ReadOptions) -> dict[str, Table]:
    """Tables under "train", "validation" and "test". A lone table is under "train"."""
    if isinstance(source, Table):  # opened already, with other options
        return {"train": source}
    return {split: read_export(t, options) for split, t in _raw_tables(source, options).items()}


def _raw_tables(source: Source, options: ReadOptions) -> dict[str, Table]:
    if not isinstance(source, str | os.PathLike):
        return object_tables(source, sheet=options.sheet)
    if str(source) == "-":
        return file_tables(File.standard_input(), options)
    if not str(source).strip():
        raise CatError("The name of the data is empty. Give a file, a folder or a Hub id.")
    try:
        path = Path(source).expanduser()
        if path.is_dir():
            return _folder_tables(path, options)
        if path.is_file():
            return file_tables(File(path), options)
        if path.exists():  # a named pipe, as from a shell's <(...)
            with path.open("rb") as pipe:
                return file_tables(File.spooled(pipe, str(path)), options)
        missing = _missing(path)
    except OSError as error:
        raise CatError(f"Cannot read {source}: {error.strerror or error}.") from error

    hub_id = _HUB_ID.fullmatch(Path(source).as_posix())
    in_local_folder = path.parent != Path() and path.parent.is_dir()
    if not hub_id or in_local_folder or path.suffix.lower() in _FILE_SUFFIXES:
        raise CatError(missing)
    return object_tables(_download(hub_id["repo"], hub_id["config"], missing), str(source))


def _missing(path: Path) -> str:
    nearby = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    close = difflib.get_close_matches(path.name, nearby, n=1, cutoff=0.75)
    hint = f" Did you mean {path.with_name(close[0])}?" if close else ""
    return f"There is no file or folder {path}.{hint}"


def _download(repo: str, config: str | None, missing: str) -> Source:
    from huggingface_hub import HfApi, constants
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        # `load_dataset` retries for minutes, so ask once whether there is anything to wait for.
        if not constants.HF_HUB_OFFLINE:
            HfApi().dataset_info(repo, timeout=_HUB_TIMEOUT_SECONDS)
    except RepositoryNotFoundError as error:
        raise CatError(f"{missing} The Hub has no such data set that you can read.") from error
    except Exception as error:  # each HTTP client and proxy fails in types of its own
        advice = "Check the connection, or set HF_HUB_OFFLINE=1 to use a copy downloaded earlier."
        raise CatError(f"{missing} The Hub could not be reached. {advice}") from error

    import datasets

    try:
        return datasets.load_dataset(repo, config)
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        hint = f"\nName a configuration as {repo}:NAME." if "config" in str(error).lower() else ""
        raise CatError(f"{missing} Loading it from the Hub failed: {error}{hint}") from error


def _folder_tables(folder: Path, options: ReadOptions) -> dict[str, Table]:
    if (folder / "dataset_dict.json").exists() or (folder / "dataset_info.json").exists():
        import datasets

        return object_tables(datasets.load_from_disk(str(folder)), str(folder))
    entries = _entries(folder)
    refuse_dialogflow(str(folder), (path.name for path in [*entries, *folder.glob("intents/*")]))
    folders = [entry for entry in entries if entry.is_dir()]
    files = [entry for entry in entries if entry.is_file() and File(entry).suffix in SUFFIXES]
    splits: dict[str, list[Path]] = {}
    for entry in files + [entry for entry in folders if entry.name.lower() in SPLIT_NAMES]:
        words = re.split(r"[\W_]+", entry.name.lower())
        if split := next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None):
            splits.setdefault(split, []).append(entry)

    if "train" in splits or (splits and len(folders) < 2):
        if "train" not in splits and (unnamed := set(files).difference(*splits.values())):
            found = listing(sorted(path.name for path in unnamed))
            raise CatError(f"{folder} has {found} but no file called train. Name the one to read.")
        return {split: _split_table(paths, options) for split, paths in splits.items()}
    if len(folders) > 1:
        return {"train": _class_folders_table(folder, folders, options)}
    if len(files) == 1:
        return file_tables(File(files[0]), options)
    if folders and not files and folders[0].name == "data":  # as the Hub lays a data set out
        return _folder_tables(folders[0], options)
    raise CatError(
        f"{folder} has neither train, validation and test files nor a folder of texts for each "
        f"class. It holds {listing(entry.name for entry in entries) or 'nothing'}. Name one file."
    )


def _split_table(paths: list[Path], options: ReadOptions) -> Table:
    if len(paths) > 1 and not all(re.search(r"\d+-of-\d+", path.name) for path in paths):
        raise CatError(f"{listing(map(str, paths))} are all one split. Name the file to read.")
    shards = [next(iter(_raw_tables(path, options).values())) for path in paths]
    return replace(shards[0], rows=lambda: chain.from_iterable(shard.rows() for shard in shards))


def _class_folders_table(root: Path, folders: list[Path], options: ReadOptions) -> Table:
    found = [(folder.name, path) for folder in folders for path in _files_under(folder)]
    # A numeric suffix, or none, is how mail and news archives name their texts.
    texts = [
        (label, path)
        for label, path in found
        if re.fullmatch(r"(\.(txt|text|md|eml|html?|\d+))?", File(path).suffix)
    ]
    if not texts:
        largest = sorted((path for _, path in found), key=lambda path: -path.stat().st_size)
        held = listing(path.relative_to(root).as_posix() for path in largest) or "nothing"
        raise CatError(
            f"The folders in {root} hold no plain texts, as folders of classes would. "
            f"They hold, largest first: {held}. Name one file."
        )
    stored = sum(path.stat().st_size for _, path in texts)
    notes = []
    if len(texts) < len(found):
        notes.append(f"Skipped {len(found) - len(texts):,} files that are not plain text.")

    def rows() -> Iterator[Row]:
        size = 0
        for number, (label, path) in enumerate(texts, 1):
            file = TextFile(File(path), options.encoding)
            notes.extend(note for note in file.notes if note not in notes)
            name = path.relative_to(root).as_posix()
            text = file.read(MAX_CELL_CHARACTERS)
            size += len(text)
            check_expansion(str(root), stored, size, "Unpack its files first.")
            yield number, {"file": name, "text": text, "label": label}

    return Table(str(root), ["file", "text", "label"], rows, typed=False, notes=notes)


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from _files_under(entry)


def _entries(folder: Path) -> list[Path]:
    entries = [e for e in sorted(folder.iterdir()) if not e.name.startswith((".", "~$", "__"))]
    return [entry for entry in entries if not (entry.is_file() and is_clutter(entry.name))]
