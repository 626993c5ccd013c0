"""Parquet, read as a table."""

from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as arrow
from pyarrow.parquet import ParquetFile

from ingest.readers.content import check_unpacked_size
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.documents import read_table
from ingest.tables.records import flat_record, table_from_records
from ingest.tables.table import MAX_CELLS
from rag.errors import SourceError


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    try:
        file = ParquetFile(arrow.BufferReader(content))
        _check_size(file.metadata)
        binary = [column.name for column in file.schema_arrow if _is_binary(column.type)]
        names = [name for name in file.schema_arrow.names if name not in binary]
        records = [
            flat_record(_plain(row))
            for batch in file.iter_batches(columns=names, use_threads=False)
            for row in _with_short_floats(batch).to_pylist()
        ]
    except (arrow.ArrowInvalid, OSError) as error:
        raise SourceError("damaged (cut short, or not a Parquet file)") from error
    notes = [f'Left out the column "{name}", which holds binary data.' for name in binary]
    numbers = list(range(1, len(records) + 1))
    return read_table(path, table_from_records(records, numbers, notes, "row"), options)


def _check_size(metadata: Any) -> None:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    check_unpacked_size(sum(group.total_byte_size for group in groups))
    # Counting values, not rows, takes in the items of lists.
    columns = (group.column(index) for group in groups for index in range(group.num_columns))
    if sum(column.num_values for column in columns) > MAX_CELLS:
        raise SourceError(f"over the limit of {MAX_CELLS:,} cells")


def _is_binary(kind: arrow.DataType) -> bool:
    return "binary" in str(kind) and not arrow.types.is_nested(kind)


def _with_short_floats(batch: arrow.RecordBatch) -> arrow.RecordBatch:
    """Widened directly, a 32-bit 4.2 becomes 4.199999809265137."""
    columns = [
        column.cast("string").cast("float64") if column.type == arrow.float32() else column
        for column in batch.columns
    ]
    return arrow.RecordBatch.from_arrays(columns, batch.schema.names)


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        is_map = value and isinstance(value[0], tuple)
        return _plain(dict(value)) if is_map else list(map(_plain, value))
    if isinstance(value, datetime | date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return None if isinstance(value, bytes) else str(value)
