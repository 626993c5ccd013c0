"""Nested records, as JSON and Parquet hold them, to a table."""

import math
from typing import Any

from ingest.readers.content import clean
from ingest.tables.table import MAX_CELLS, Cell, Table
from rag.errors import SourceError

MAX_NESTING = 64

Record = dict[str, Cell]


def table_from_records(
    records: list[Record], lines: list[int], notes: list[str], line_noun: str = "line"
) -> Table:
    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) * len(records) > MAX_CELLS:
        raise SourceError(f"over the limit of {MAX_CELLS:,} cells (records times distinct keys)")
    table = Table({}, lines, notes, decimal_mark=".", has_own_types=True, line_noun=line_noun)
    for name in names:
        table.columns[name] = [record.get(name) for record in records]
    return table


def flat_record(nested: dict[str, Any]) -> Record:
    record: Record = {}
    for key, item in nested.items():
        _flatten(item, clean(key), record, depth=1)
    return record


def _flatten(value: Any, name: str, record: Record, depth: int) -> None:
    if depth > MAX_NESTING:
        raise too_deep()
    if isinstance(value, dict):
        for key, item in value.items():
            _flatten(item, f"{name}.{clean(key)}", record, depth + 1)
    elif isinstance(value, list):
        record_lists: Record = {}
        for item in value:
            _flatten(item, name, record_lists, depth + 1)
        for key, cell in (record_lists or {name: []}).items():
            _put(record, key, cell if isinstance(cell, list) else [] if cell is None else [cell])
    elif isinstance(value, str):
        _put(record, name, clean(value))
    else:
        _put(record, name, None if isinstance(value, float) and not math.isfinite(value) else value)


def _put(record: Record, name: str, cell: Cell) -> None:
    """Values that share a name, such as one key of a list's objects, gather in a list."""
    earlier = record.get(name)
    if earlier is None:
        record[name] = cell
    elif cell is not None:
        gathered = earlier if isinstance(earlier, list) else [earlier]
        gathered.extend(cell if isinstance(cell, list) else [cell])
        record[name] = gathered


def too_deep() -> SourceError:
    return SourceError(f"nested over the limit of {MAX_NESTING} levels")
