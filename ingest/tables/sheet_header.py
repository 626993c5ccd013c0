"""Finds the header of a table on a sheet, where it may take several rows or be absent."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from ingest.tables.columns import MISSING
from ingest.tables.header import is_data, is_header_like, is_value
from ingest.tables.spans import Spanned, is_split_below, own_columns, own_texts, stacked_names
from ingest.tables.table import Row
from ingest.tables.trimming import is_second_header, is_units_row

_MAX_TITLE_ROWS = 40
_MAX_HEADER_ROWS = 4
_SAMPLE_ROWS = 50
_MIN_NAMED_SHARE = 0.8  # of the cells below, those that must stand under a name
_MAX_FORM_ROWS = 40


class Header(NamedTuple):
    start: int
    end: int  # the index of the first row below it
    names: list[str]  # for fields: as short as still tells the columns apart
    labels: list[str]  # for text: with the groups above and the unit below


def could_be_names(cells: list[str]) -> bool:
    texts = own_texts(cells)
    # A row that starts with a number is a numbered item, however many words follow.
    is_numbered = len(texts) > 1 and is_data(texts[:1]) and not is_value(texts[1])
    return len(texts) > 1 and ":" not in texts and not is_numbered and is_header_like(texts)


def find_sheet_header(rows: list[Row]) -> Header | None:
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if not could_be_names(row.cells):
            continue
        end = _header_end(rows, index)
        names = stacked_names([part.cells for part in rows[index:end]])
        if _names_fit(names, rows[index:end], rows[end : end + _SAMPLE_ROWS]):
            start = index
            while start and end - start < _MAX_HEADER_ROWS and _has_groups(rows, start - 1):
                start -= 1
            return _header(rows, start, end)
        if _is_in_data(rows, index):
            break
    return None


def _is_in_data(rows: list[Row], index: int) -> bool:
    """Whether rows as wide as this one came before it, so that no header can follow."""
    width = len(own_columns(rows[index].cells))
    return width > 2 and sum(len(own_columns(row.cells)) >= width for row in rows[:index]) >= 5


def _header_end(rows: list[Row], start: int) -> int:
    end = start + 1
    while end - start < _MAX_HEADER_ROWS and end + 1 < len(rows):
        upper, lower = rows[end - 1].cells, rows[end].cells
        if rows[end].line > rows[end - 1].line + 1 or not could_be_names(lower):
            break
        below = rows[end : end + _SAMPLE_ROWS]
        if set(own_columns(lower)) <= set(own_columns(upper)) and is_units_row(below):
            break
        if not is_split_below(upper, lower) and not is_second_header(upper, below):
            break
        end += 1
    return end


def _names_fit(names: list[str], header: list[Row], below: list[Row]) -> bool:
    wide = [columns for row in below if len(columns := own_columns(row.cells)) > 1]
    if not wide:
        return False
    used = Counter(column for columns in wide for column in columns)
    first = min(used)  # the column of row labels often has no name
    named = sum(count for column, count in used.items() if names[column] and column != first)
    if named < (used.total() - used[first]) * _MIN_NAMED_SHARE:
        return False
    if len(wide) == 1 and not (names[first] and ":" not in "".join(names)):
        return False  # two rows of a form
    labels = [own_texts(row.cells)[0] for row in below]
    if sum(label.endswith(":") for label in labels) * 2 >= len(labels):
        return False
    return len(used) > 2 or not _is_list_of_details(header[-1], below, max(used))


def _is_list_of_details(first: Row, below: list[Row], column: int) -> bool:
    """Whether two columns hold labels and their values, which are of several kinds."""
    if below[0].line > first.line + 1 and len(own_columns(below[0].cells)) == 1:
        return True  # a detail that stands apart, above the next title
    kinds = [
        is_value(row.cells[column]) for row in below if row.cells[column].lower() not in MISSING
    ]
    is_mixed = min(kinds.count(True), kinds.count(False)) * 5 >= len(kinds)
    return is_mixed and len(below) <= _MAX_FORM_ROWS


def _has_groups(rows: list[Row], index: int) -> bool:
    """Whether a row names groups of the columns below it. A single name is a title."""
    cells, names = rows[index].cells, rows[index + 1].cells
    if rows[index].line + 1 < rows[index + 1].line or any(text.endswith(":") for text in cells):
        return False
    groups = own_texts(cells[1:])
    is_merged = is_split_below(cells, names) and not isinstance(cells[1], Spanned)
    return (len(groups) > 1 and is_header_like(groups)) or is_merged


def _with_groups(header: list[Row]) -> list[str]:
    *upper, lowest = (row.cells for row in header)
    if any(isinstance(cell, Spanned) for cells in upper for cell in cells):
        return stacked_names([*upper, lowest])
    return stacked_names([*(_spread_groups(cells, lowest) for cells in upper), lowest])


def _spread_groups(groups: list[str], names: list[str]) -> list[str]:
    """Unmerged, a group's name stands over its first column, or anywhere between empty ones."""
    spread = list(groups)
    for is_named, run in groupby(range(1, len(names)), key=lambda column: bool(names[column])):
        columns = list(run) if is_named else []
        inside = [groups[column] for column in columns if groups[column]]
        current = inside[0] if len(inside) == 1 and not all(names[1:]) else ""
        for column in columns:
            spread[column] = current = groups[column] or current
    return spread


def _header(rows: list[Row], start: int, end: int) -> Header:
    labels = [label.removesuffix(":") for label in _with_groups(rows[start:end])]
    lowest = [name.removesuffix(":") for name in stacked_names([rows[end - 1].cells])]
    uses = Counter(lowest)
    names = [
        name if name and uses[name] == 1 else label
        for name, label in zip(lowest, labels, strict=True)
    ]
    if is_units_row(rows[end : end + _SAMPLE_ROWS]):
        units = (unit.strip("()[]-") for unit in rows[end].cells)
        labels = stacked_names([labels, [unit and f"({unit})" for unit in units]])
        end += 1
    return Header(start, end, names, labels)
