"""JSON Lines: a record a line, read as a table."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ingest.readers.content import decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.documents import read_table
from ingest.tables.records import Record, flat_record, table_from_records, too_deep
from ingest.tables.table import list_numbers
from rag.errors import SourceError

DECODER = json.JSONDecoder(strict=False)  # a raw tab inside a string is harmless
_SPREAD_OUT = re.compile(r"\s*(\[\s*\{|\{\s*\n)")
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    records: list[Record] = []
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

    notes += [
        f"Skipped {list_numbers('line', numbers)}: {reason}."
        for reason, numbers in bad_lines.items()
    ]
    return read_table(path, table_from_records(records, lines, notes), options)


def _numbered_records(text: str) -> Iterator[tuple[int, str]]:
    """Each record's first line number and its text, also from an array or indented objects."""
    position, number = 0, 1
    while _SPREAD_OUT.match(text) and (gap := _BETWEEN_RECORDS.match(text, position)):
        try:
            end = DECODER.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError):
            break
        yield number + gap[0].count("\n"), text[gap.end() : end]
        position, number = end, number + text.count("\n", position, end)
    if position and _BETWEEN_RECORDS.fullmatch(text, position):
        return
    # Not splitlines(), which also splits at characters that JSON strings may hold.
    yield from enumerate(text[position:].split("\n"), start=number)


def _parse_record(line: str) -> Record:
    try:
        value = DECODER.decode(line.removesuffix(","))
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise SourceError("not valid JSON") from None
    if not isinstance(value, dict):
        raise SourceError("not a JSON object")
    return flat_record(value)
