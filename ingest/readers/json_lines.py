"""JSON Lines: a record a line, read as a table."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ingest.readers.content import clean, decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.documents import read_table
from ingest.tables.table import MAX_CELLS, Cell, Table, list_numbers
from rag.errors import SourceError

MAX_NESTING = 64

_DECODER = json.JSONDecoder(strict=False)  # a raw tab inside a string is harmless
_SPREAD_OUT = re.compile(r"\s*(\[\s*\{|\{\s*\n)")
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    records: list[dict[str, Cell]] = []
    lines: list[int] = []
    bad_lines: dict[str, list[int]] = {}
    for number, line in _numbered_records(text):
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
    notes += [
        f"Skipped {list_numbers('line', numbers)}: {reason}."
        for reason, numbers in bad_lines.items()
    ]
    table = Table({}, lines, notes, decimal_mark=".", has_own_types=True)
    for name in names:
        table.columns[name] = [record.get(name) for record in records]
    return read_table(path, table, options)


def _numbered_records(text: str) -> Iterator[tuple[int, str]]:
    """Each record's first line number and its text, also from an array or indented objects."""
    position, number = 0, 1
    while _SPREAD_OUT.match(text) and (gap := _BETWEEN_RECORDS.match(text, position)):
        try:
            end = _DECODER.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError):
            break
        yield number + gap[0].count("\n"), text[gap.end() : end]
        position, number = end, number + text.count("\n", position, end)
    if position and _BETWEEN_RECORDS.fullmatch(text, position):
        return
    # Not splitlines(), which also splits at characters that JSON strings may hold.
    yield from enumerate(text[position:].split("\n"), start=number)


def _parse_record(line: str) -> dict[str, Cell]:
    try:
        value = _DECODER.decode(line.removesuffix(","))
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise SourceError("not valid JSON") from None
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
