"""Rows that look like data and are not: a second header row, units, and totals."""

import math
import re
from itertools import zip_longest

from ingest.tables.columns import MISSING
from ingest.tables.header import is_value
from ingest.tables.numbers import number_readings
from ingest.tables.table import Row

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|[^\w\s]|\D{1,7}(/\D{1,5})?")
_STAND_IN = re.compile(r"\d|\b(unknown|tb[acd]|pending|missing|free|not?|see)\b", re.IGNORECASE)
_COLUMN_WORD = re.compile(
    r"\b(name|id|code|type|date|item|amount|count|number|value|price|quantity|score)\b",
    re.IGNORECASE,
)
_SAMPLE_ROWS = 20


def is_units_row(body: list[Row]) -> bool:
    """Whether the first row has a unit above numbers, and nothing in some other column."""
    cells = [cell.strip() for cell in body[0].cells]
    filled = {index for index, cell in enumerate(cells) if cell not in ("", "-")}
    are_units = all(_UNIT.fullmatch(cells[index]) for index in filled)
    return are_units and 0 < len(filled) < len(cells) and filled <= _words_above_values(body)


def is_second_header(header: list[str], body: list[Row]) -> bool:
    """Whether the first row names the columns, under a row of group names."""
    cells = [cell.strip() for cell in body[0].cells]
    if any(map(is_value, cells)) or not all(cells[1:]):
        return False
    # A row of data may say "unknown" or "<5" in several columns, but names differ.
    named = len({cells[index] for index in _words_above_values(body) if cells[index][0].isalpha()})
    groups = [name.strip() for name in header[: len(cells)]][1:]
    has_spans = "" in groups or len(set(groups)) < len(groups)
    # With one column of numbers there is less to go by, so the rest must look like names too.
    return named >= 2 or (named == 1 and (has_spans or _is_unlike_rows_below(header, body)))


def _is_unlike_rows_below(header: list[str], body: list[Row]) -> bool:
    """Whether the word above the numbers is no stand-in for one, and no cell recurs below."""
    cells = [cell.strip() for cell in body[0].cells]
    if any(_STAND_IN.search(cells[index]) for index in _words_above_values(body)):
        return False
    is_repeated = any(set(cells) & set(row.cells) for row in body[1:_SAMPLE_ROWS])
    has_column_name = any(_COLUMN_WORD.search(cell) for cell in cells)
    return not is_repeated and (has_column_name or not header[0].strip())


def merge_headers(groups: list[str], names: list[str]) -> list[str]:
    """The lower row's names, with the group before any that would repeat."""
    names = [name.strip() for name in names]
    merged, group = [], ""
    for above, name in zip_longest(groups, names, fillvalue=""):
        group = above.strip() or group  # a merged cell is saved in its first column only
        merged.append(name if name and names.count(name) == 1 else f"{group} {name}")
    return merged


def is_totals_row(body: list[Row]) -> bool:
    """Whether the last row is labelled as a total and one of its numbers adds up."""
    *rows, last = body
    if not rows or not _TOTAL.fullmatch(next(filter(str.strip, last.cells)).strip()):
        return False
    for index, cell in enumerate(last.cells):
        for mark, total in number_readings(cell.strip()).items():
            above = (row.cells[index].strip() for row in rows if index < len(row.cells))
            added = sum(number_readings(text).get(mark, 0) for text in above)
            if math.isclose(added, total, rel_tol=1e-3):
                return True
    return False


def _words_above_values(body: list[Row]) -> set[int]:
    """The columns that have a word in the first row, and numbers or dates below it."""
    found = set()
    for index, cell in enumerate(body[0].cells):
        if cell.strip().lower() in MISSING or is_value(cell):
            continue
        below = (row.cells[index] for row in body[1:_SAMPLE_ROWS] if index < len(row.cells))
        present = [text for text in below if text.strip().lower() not in MISSING]
        if len(present) >= 2 and all(map(is_value, present)):
            found.add(index)
    return found
