"""JSON: a list of records is a table, and anything else is text with a path before each value."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ingest.readers import json_lines
from ingest.readers.content import clean, decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document
from ingest.tables.documents import read_table
from ingest.tables.records import MAX_NESTING, flat_record, table_from_records, too_deep
from ingest.tables.table import as_written
from rag.errors import SourceError

_RECORD_A_LINE = re.compile(r"\s*\{.*\},?[ \t]*\n\s*\{")
_COMMENT_OR_SPARE_COMMA = re.compile(r"(?:^|[,{] +)[ \t]*/[/*]|,\s*[}\]]", re.MULTILINE)
_MAX_WRAPPER_DEPTH = 3
_MAX_CAPTION_LENGTH = 160


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    if _RECORD_A_LINE.match(text):
        return json_lines.read(path, content, options)
    try:
        value = parse_json(text)
    except SourceError:
        if not _COMMENT_OR_SPARE_COMMA.search(text):  # as settings files often have
            raise
        notes.append("This is not strict JSON, so it was read as plain text.")
        return Reading([whole_file_document(path, text)], notes)

    records = max(_record_lists(value), key=len, default=[])
    rest = "\n".join(_lines(value, "", records))
    is_brief = len(rest) <= _MAX_CAPTION_LENGTH
    # A wrapper says little beside its records. A list of one is more likely a detail.
    if records and (not rest or (len(records) > 1 and (is_brief or _outweigh(records, rest)))):
        numbers = list(range(1, len(records) + 1))
        table = table_from_records(list(map(flat_record, records)), numbers, notes, "record")
        reading = read_table(path, table, options, rest.replace("\n", "; ") if is_brief else "")
        if rest and not is_brief:
            reading.documents.append(whole_file_document(path, rest))
        return reading
    if not (text := "\n".join(_lines(value, "", None))):
        raise SourceError("empty")
    return Reading([whole_file_document(path, text)], notes)


def parse_json(text: str) -> Any:
    try:
        return json_lines.DECODER.decode(text)
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError as error:
        raise SourceError(f"damaged (not valid JSON on line {error.lineno})") from None


def _record_lists(value: Any, depth: int = 0) -> Iterator[list[dict[str, Any]]]:
    if isinstance(value, list) and any(value) and all(isinstance(item, dict) for item in value):
        yield value
    elif isinstance(value, dict) and depth < _MAX_WRAPPER_DEPTH:
        for item in value.values():
            yield from _record_lists(item, depth + 1)


def _outweigh(records: list[dict[str, Any]], rest: str) -> bool:
    return sum(map(len, _lines(records, "", None))) > 3 * len(rest)


def _lines(value: Any, path: str, left_out: object, depth: int = 0) -> Iterator[str]:
    if depth > MAX_NESTING:
        raise too_deep()
    if value is left_out and value is not None:
        return
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _lines(item, f"{path}.{key}" if path else key, left_out, depth + 1)
    elif isinstance(value, list) and not all(map(_is_short_value, value)):
        for index, item in enumerate(value):
            yield from _lines(item, f"{path}[{index}]", left_out, depth + 1)
    elif path or value not in ({}, [], None, ""):
        text = as_written(value) or json.dumps(value)
        yield clean(f"{path}: {text}" if path else text)


def _is_short_value(value: Any) -> bool:
    return not isinstance(value, dict | list) and len(str(value)) <= 40
