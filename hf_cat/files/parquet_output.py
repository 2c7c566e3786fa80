"""Write Parquet. A column that came from Parquet keeps its type, and any other gets one to suit."""

import json
import pickle
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hf_cat.files.inputs import Inputs
from hf_cat.files.table import Cell, as_text

BATCH_ROWS = 5_000
_UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)


def write_parquet(
    path: Path,
    names: list[str],
    rows: Iterable[list[Cell]],
    schema: pa.Schema | None,
    inputs: Inputs,
    typical: Mapping[str, list[Cell]],
) -> None:
    """A column's type is known only after its last row, so batches wait in a private file."""
    originals = {field.name: field for field in schema or ()}
    columns = [_Column(name, originals.get(name), inputs) for name in names]
    for column in columns:
        column.make_room_for(typical.get(column.name, []))
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        batches, remaining = 0, iter(rows)
        while batch := list(zip(*islice(remaining, BATCH_ROWS), strict=True)):
            for column, cells in zip(columns, batch, strict=True):
                column.make_room_for(cells)
            pickle.dump(batch, spool)
            batches += 1
        spool.seek(0)
        kept = {column.name for column in columns if column.original is not None}
        written = pa.schema([column.field for column in columns], _metadata(schema, kept))
        with pq.ParquetWriter(path, written) as writer:
            for _ in range(batches):
                pairs = zip(columns, pickle.load(spool), strict=True)
                arrays = [column.array(cells) for column, cells in pairs]
                writer.write_table(pa.Table.from_arrays(arrays, schema=written))


class _Column:
    def __init__(self, name: str, original: pa.Field | None, inputs: Inputs) -> None:
        self.name = name
        self.original = original  # None once a cell does not fit it, as another file's may not
        self.inferred: pa.DataType | None = pa.null()  # None once no one type fits every cell
        is_dictionary = original is not None and pa.types.is_dictionary(original.type)
        self.categories = _categories(name, inputs) if is_dictionary else []

    @property
    def field(self) -> pa.Field:
        if self.original is not None:
            return self.original
        return pa.field(self.name, pa.string() if self.inferred is None else self.inferred)

    def make_room_for(self, cells: Sequence[Cell]) -> None:
        if self.original is not None and not self._fits(cells):
            self.original, self.categories = None, []
        if self.original is not None and any(cell is None for cell in cells):
            self.original = self.original.with_nullable(True)
        if self.inferred is not None:
            self.inferred = _widened(self.inferred, cells)

    def array(self, cells: Sequence[Cell]) -> pa.Array:
        if self.original is None and self.inferred is None:
            cells = [None if x is None else as_text(x).encode(errors="replace") for x in cells]
        return self._typed(cells)

    def _typed(self, cells: Sequence[Cell]) -> pa.Array:
        # A dictionary takes its values in the order in which they come, and a slice keeps them all.
        kind = self.field.type
        return pa.array([*self.categories, *cells], kind).cast(kind)[len(self.categories) :]

    def _fits(self, cells: Sequence[Cell]) -> bool:
        """Whether every cell reads back the same. By `repr`, since NaN equals nothing."""
        try:
            return repr(self._typed(cells).to_pylist()) == repr(list(cells))
        except _UNFIT:
            return False


def _widened(kind: pa.DataType, cells: Sequence[Cell]) -> pa.DataType | None:
    try:
        schemas = [pa.schema({"cell": each}) for each in (kind, pa.array(cells).type)]
        wider = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except _UNFIT:
        return None
    return None if "struct<>" in str(wider) else wider


def _categories(column: str, inputs: Inputs) -> list[Cell]:
    """A dictionary's values. Neither the schema nor the rows tell their order, so the file must."""
    for path in inputs:
        if isinstance(path, Path) and path.is_file():
            with suppress(pa.ArrowException, OSError), pq.ParquetFile(path) as file:
                for array in next(file.iter_batches(1, columns=[column]), pa.table({})).columns:
                    if pa.types.is_dictionary(array.type):
                        return array.dictionary.to_pylist()
    return []


def _metadata(schema: pa.Schema | None, kept: set[str]) -> dict[str, str]:
    """What `datasets` and pandas noted of the columns that are unchanged, such as a ClassLabel."""
    given, metadata = (schema and schema.metadata) or {}, {}
    if b"huggingface" in given:
        features = json.loads(given[b"huggingface"]).get("info", {}).get("features", {})
        features = {name: feature for name, feature in features.items() if name in kept}
        metadata["huggingface"] = json.dumps({"info": {"features": features}})
    if b"pandas" in given:
        frame = json.loads(given[b"pandas"])
        frame["columns"] = [x for x in frame["columns"] if x.get("field_name") in kept]
        # An index is the name of its column, or the description of a range.
        indices = frame["index_columns"]
        frame["index_columns"] = [x for x in indices if isinstance(x, dict) or x in kept]
        metadata["pandas"] = json.dumps(frame)
    return metadata
