"""JSON Lines: a record a line, read as a table."""

import json
import math
from pathlib import Path
from typing import Any

from ingest.readers.content import clean, decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.documents import read_table
from ingest.tables.table import Cell, Table, list_numbers
from rag.errors import SourceError

MAX_NESTING = 64
MAX_CELLS = 100_000_000  # records times distinct keys, which can far exceed the file's size

_DECODER = json.JSONDecoder(strict=False)  # a raw tab inside a string is harmless


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    records: list[dict[str, Cell]] = []
    lines: list[int] = []
    bad_lines: dict[str, list[int]] = {}
    # Not splitlines(), which also splits at characters that JSON strings may hold.
    for number, line in enumerate(decode(content).split("\n"), start=1):
        if line := line.strip().lstrip("\ufeff"):
            try:
                records.append(_parse_record(line))
                lines.append(number)
            except SourceError as error:
                bad_lines.setdefault(str(error), []).append(number)
    if not records and bad_lines:
        reason, numbers = next(iter(bad_lines.items()))
        raise SourceError(f"no line holds a record (line {numbers[0]}: {reason})")

    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) * len(records) > MAX_CELLS:
        raise SourceError(f"over the limit of {MAX_CELLS:,} cells (records times distinct keys)")
    columns = {name: [record.get(name) for record in records] for name in names}
    notes = [
        f"Skipped {list_numbers('line', numbers)}: {reason}."
        for reason, numbers in bad_lines.items()
    ]
    table = Table(columns, lines, notes, decimal_mark=".", has_own_types=True)
    return read_table(path, table, options)


def _parse_record(line: str) -> dict[str, Cell]:
    try:
        value = _DECODER.decode(line.removesuffix(","))
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise SourceError("not valid JSON") from None
    if isinstance(value, str):
        value = {"text": value}
    if not isinstance(value, dict):
        raise SourceError("not a JSON object")
    record: dict[str, Cell] = {}
    for key, item in value.items():
        _flatten(item, clean(key), record, depth=1)
    return record


def _flatten(value: Any, name: str, record: dict[str, Cell], depth: int) -> None:
    if depth > MAX_NESTING:
        raise _too_deep()
    if isinstance(value, dict):
        for key, item in value.items():
            _flatten(item, f"{name}.{clean(key)}", record, depth + 1)
    elif isinstance(value, list):
        record_lists: dict[str, Cell] = {}
        for item in value:
            _flatten(item, name, record_lists, depth + 1)
        for key, cell in (record_lists or {name: []}).items():
            _put(record, key, cell if isinstance(cell, list) else [] if cell is None else [cell])
    elif isinstance(value, str):
        _put(record, name, clean(value))
    else:
        _put(record, name, None if isinstance(value, float) and not math.isfinite(value) else value)


def _put(record: dict[str, Cell], name: str, cell: Cell) -> None:
    """Values that share a name, such as one key of a list's objects, gather in a list."""
    earlier = record.get(name)
    if earlier is None:
        record[name] = cell
    elif cell is not None:
        gathered = earlier if isinstance(earlier, list) else [earlier]
        gathered.extend(cell if isinstance(cell, list) else [cell])
        record[name] = gathered


def _too_deep() -> SourceError:
    return SourceError(f"nested over the limit of {MAX_NESTING} levels")
