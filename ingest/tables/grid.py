"""Finds the table in rows of cells: its header, and the titles above it."""

import re
from itertools import zip_longest
from typing import NamedTuple

from ingest.tables.dates import date_readings
from ingest.tables.numbers import number_readings
from ingest.tables.table import Table, list_numbers
from rag.errors import SourceError

MAX_COLUMNS = 20_000
_MAX_TITLE_ROWS = 30
_MAX_NAME_LENGTH = 150
_YEAR = re.compile(r"(19|20)\d\d")


class Row(NamedTuple):
    line: int
    cells: list[str]


def table_from_rows(rows: list[Row]) -> Table:
    """Build a table from a file's non-empty rows."""
    if not rows:
        raise SourceError("empty")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise SourceError(f"over the limit of {MAX_COLUMNS:,} columns")
    notes = []
    start = find_header(rows)
    if start:
        titles = list_numbers("line", [row.line for row in rows[:start]])
        notes.append(f"Left out {titles}, above the header.")
    header = rows[start].cells
    if _is_data(header):
        notes.append("No header row was found, so the columns are column_1, column_2 and so on.")
        body, header = rows[start:], [""] * len(header)
    else:
        # Joined exports repeat their header.
        body = [row for row in rows[start + 1 :] if len(header) == 1 or row.cells != header]

    if overlong := [row.line for row in body if "".join(row.cells[len(header) :]).strip()]:
        notes.append(
            f"More cells than the header has on {list_numbers('line', overlong)}; they are kept "
            "in extra columns. If a value holds the separator, put it in quotes."
        )
    table = Table({}, [row.line for row in body], notes)
    for position, column in enumerate(zip_longest(header, *(row.cells for row in body)), start=1):
        name, cells = " ".join((column[0] or "").split()), column[1:]
        if name or any(cell and cell.strip() for cell in cells):
            table.columns[_unused(name or f"column_{position}", table, header)] = cells
    return table


def find_header(rows: list[Row]) -> int:
    """The index of the first row that is not a title, a comment or a line of export details."""
    top = rows[: _MAX_TITLE_ROWS * 2]
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in top]
    usual = sorted(filled)[len(filled) * 3 // 4]
    for index, row in enumerate(top[:_MAX_TITLE_ROWS]):
        if index + 1 == len(top) or not _may_be_title(row, filled[index], usual, top[index + 1]):
            return index if is_header_like(row.cells) or max(filled[:index] or [0]) == 1 else 0
    return 0


def _may_be_title(row: Row, filled: int, usual: int, following: Row) -> bool:
    if row.cells[0].startswith("# ") and len(row.cells) != len(following.cells):
        return True
    if filled >= usual or (not row.cells[0].strip() and filled * 2 >= usual):
        return False
    stands_apart = following.line > row.line + 1
    return filled * 2 <= usual or (filled <= 2 and (stands_apart or _is_label(row.cells)))


def _is_label(cells: list[str]) -> bool:
    """Whether a row reads like "Exported:, 2024-03-01"."""
    return cells[0].rstrip().endswith(":") or any(map(_is_value, cells))


def is_header_like(cells: list[str]) -> bool:
    return not _is_data(cells) and all(len(cell) <= _MAX_NAME_LENGTH for cell in cells)


def _is_data(cells: list[str]) -> bool:
    """Headers may hold years, a run of dates or 1, 2, 3, but not other values."""
    cells = [cell.strip() for cell in cells]
    values = [cell for cell in cells if _is_value(cell) and not _YEAR.fullmatch(cell)]
    if len(values) >= 3 and all(map(date_readings, values)):
        return False
    if len(values) >= 2 and values in (
        [str(first + step) for step in range(len(values))] for first in (0, 1)
    ):
        return False
    return len(values) * 4 >= len(cells)


def _is_value(cell: str) -> bool:
    return bool(number_readings(cell.strip()) or date_readings(cell.strip()))


def _unused(name: str, table: Table, header: list[str]) -> str:
    candidate, copy = name, 1
    while candidate in table.columns or (copy > 1 and candidate in header):
        copy += 1
        candidate = f"{name}_{copy}"
    return candidate
