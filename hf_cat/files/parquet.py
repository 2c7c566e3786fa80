"""Parquet files, streamed, with the names of their classes where `datasets` wrote them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from hf_cat.errors import CatError
from hf_cat.files.decoding import File
from hf_cat.files.limits import check_expansion
from hf_cat.files.python_objects import class_names
from hf_cat.files.table import Row, Table, unique_names


def parquet_table(file: File) -> Table:
    with _opened(file) as parquet:
        _check_size(file, parquet)
        schema = parquet.schema_arrow
    columns = unique_names(schema.names)

    def rows() -> Iterator[Row]:
        with _opened(file) as parquet:
            batches = parquet.iter_batches(1024, use_threads=False)
            records = (row for b in batches for row in b.rename_columns(columns).to_pylist())
            yield from enumerate(records, 1)

    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = described.get("info", {}).get("features", {})
    fields = (field.with_name(name) for field, name in zip(schema, columns, strict=True))
    renamed = pa.schema(fields, schema.metadata)
    return Table(file.name, columns, rows, class_names=class_names(features), schema=renamed)


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    try:
        with file.open() as stream:
            yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except pa.ArrowException as error:
        raise CatError(f"{file.name} is not a readable Parquet file: {error}") from error


def _check_size(file: File, parquet: pq.ParquetFile) -> None:
    advice = "Save it as CSV or JSON Lines."
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    declared = sum(chunk.total_uncompressed_size + chunk.num_values for chunk in chunks)
    check_expansion(file.name, file.stored_bytes, declared, advice)
    # The metadata counts a repeated text once, so only decoding shows the size of its copies.
    decoded = 0
    for batch in parquet.iter_batches(32, use_threads=False):
        decoded += batch.get_total_buffer_size()
        check_expansion(file.name, file.stored_bytes, decoded, advice)
