"""CSV and TSV, whatever separator they really use."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ingest.readers.content import MAX_UNPACKED_BYTES, decode, format_suffix
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.documents import read_table
from ingest.tables.grid import table_from_rows
from ingest.tables.header import find_header, is_header_like
from ingest.tables.table import Row, list_numbers
from rag.errors import SourceError

_SEPARATORS = "\t;,|"  # a tie goes to the one that is least likely to be part of a value
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n?', re.IGNORECASE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NO_SEPARATOR = "\0"  # decoded text never holds one
_SAMPLE_ROWS = 200

csv.field_size_limit(max(csv.field_size_limit(), MAX_UNPACKED_BYTES))


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    if not text.strip(_SEPARATORS + "\n "):
        raise SourceError("empty")
    lines = _LINE.findall(text)
    if lines[0].startswith("```") and lines[-1].strip() == "```":  # pasted from a chat
        lines[0] = lines[-1] = "\n"
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        separator, lines[0] = declared[1], "\n"
    else:
        separator = _find_separator(lines, "," if format_suffix(path) == ".csv" else "\t")

    badly_quoted: list[int] = []
    table = table_from_rows(list(_rows(lines, separator, badly_quoted)))
    table.notes += notes
    if badly_quoted and separator != "\t":  # most TSV files give quotes no meaning
        where = list_numbers("line", badly_quoted)
        table.notes.append(f"A quote is unclosed or misplaced on {where}; check the values there.")
    if separator == ",":  # where the decimal mark is a comma, programs separate with semicolons
        table.decimal_mark = "."
    return read_table(path, table, options)


def _find_separator(lines: list[str], usual: str) -> str:
    def rank(separator: str) -> tuple[float, bool]:
        return fit[separator], separator == usual == "\t"

    fit = {separator: _fit(lines, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=rank)
    return best if fit[best] else _NO_SEPARATOR


def _fit(lines: list[str], separator: str) -> float:
    """How well a separator explains the first rows; 0 if it gives no table of several columns."""
    badly_quoted: list[int] = []
    rows = list(islice(_rows(lines, separator, badly_quoted), _SAMPLE_ROWS))
    if not rows:
        return 0
    start = find_header(rows)
    header = rows[start].cells
    if len(header) < 2:
        return 0
    widths = Counter(len(row.cells) for row in rows[start:])
    regular = widths[len(header)] / widths.total()
    # Under a one-word header, sentences with commas can pass for a title above a table.
    if start:
        is_crowded = rows[start].line == rows[start - 1].line + 1 and len(rows[0].cells) == 1
        is_prose = is_crowded and (regular < 0.9 or f"{separator} " in lines[rows[start].line - 1])
        if is_prose or regular < 0.6 or not is_header_like(header):
            return 0
    split = 1 - widths[1] / widths.total()
    oddities = (len(badly_quoted) + start / 10) / len(rows)
    breadth = min(len(header), 10) / 1000  # only decides ties
    return max(regular + split - oddities, 0.01) + breadth


def _rows(lines: list[str], separator: str, badly_quoted: list[int]) -> Iterator[Row]:
    """The rows that hold anything. A stray quote spoils only its own line."""
    position = width = 0
    while position < len(lines):
        start = position
        remaining = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    width = len(cells)
                    yield Row(position + 1, cells)
                position = start + reader.line_num
        except csv.Error:
            badly_quoted.append(position + 1)
            cells = _split_leniently(lines[position], separator, width)
            if "".join(cells).strip():
                yield Row(position + 1, cells)
            position += 1


def _split_leniently(line: str, separator: str, width: int) -> list[str]:
    line = line.removesuffix("\n")
    escape = "\\" if '\\"' in line else None
    quoted = next(csv.reader([line], delimiter=separator, escapechar=escape, skipinitialspace=True))
    plain = line.split(separator)
    if len(plain) == width and (len(quoted) != width or separator in ("\t", _NO_SEPARATOR)):
        return plain
    return quoted
