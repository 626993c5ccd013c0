"""Finds the header among a file's first rows."""

import re

from ingest.tables.dates import date_readings
from ingest.tables.numbers import number_readings
from ingest.tables.table import Row

_MAX_TITLE_ROWS = 30
_MAX_NAME_LENGTH = 150
YEAR = re.compile(r"(19|20)\d\d")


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
    if filled >= usual or (not row.cells[0].strip() and filled * 3 >= usual):
        return False
    stands_apart = following.line > row.line + 1
    is_detail = filled == 2 and (stands_apart or _is_label(row.cells))
    return filled == 1 or filled * 2 < usual or is_detail


def _is_label(cells: list[str]) -> bool:
    """Whether a row reads like "Exported:, 2024-03-01"."""
    return cells[0].rstrip().endswith(":") or any(map(is_value, cells))


def is_header_like(cells: list[str]) -> bool:
    return not is_data(cells) and all(len(cell) <= _MAX_NAME_LENGTH for cell in cells)


def is_data(cells: list[str]) -> bool:
    """Headers may hold years, a run of dates or 1, 2, 3, but not other values."""
    cells = [cell.strip() for cell in cells]
    if len(cells) == 1 and cells[0].count(" ") >= 3 and cells[0].endswith((".", "!")):
        return True  # the first of a list of sentences
    values = [cell for cell in cells if is_value(cell) and not YEAR.fullmatch(cell)]
    if len(values) >= 3 and all(map(date_readings, values)):
        return False
    if len(values) >= 2 and values in (
        [str(first + step) for step in range(len(values))] for first in (0, 1)
    ):
        return False
    return len(values) * 4 >= len(cells)


def is_value(cell: str) -> bool:
    return bool(number_readings(cell.strip()) or date_readings(cell.strip()))
