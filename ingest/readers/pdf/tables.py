"""Finds tables among a page's lines, and writes each row as a line with its column names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from ingest.readers.pdf.column_names import count_header_rows, name_columns
from ingest.readers.pdf.grid import (
    WRAPPED,
    Row,
    Span,
    find_columns,
    is_figure,
    make_row,
    overlapped,
)
from ingest.readers.pdf.lines import Line, rows_of
from ingest.readers.pdf.records import Record, figure_columns, gather_records
from ingest.tables.lines import labelled

# Distances are in multiples of the font size.
_MAX_ROW_GAP = 3.6
_BLANK_LINE = 2.2
_MAX_LINES_AT_BREAK = 2  # a caption or a footer may stand between two parts of a table
_MIN_FILLED = 0.5
_CAPTION = re.compile(r"(table|figure|fig\.) ?\d|(source|notes?):", re.IGNORECASE)


class _Header(NamedTuple):
    names: list[str]
    columns: list[Span]
    figures: list[int]  # the columns that hold them


class TableReader:
    """Takes a document's regions in reading order, and carries a header over a page break."""

    def __init__(self) -> None:
        self._header: _Header | None = None
        self._lines_since = 0
        self._pages_since = 0

    def turn_page(self) -> None:
        self._pages_since += 1

    def rewrite(self, lines: list[Line]) -> list[Line]:
        rows = [make_row(row) for row in rows_of(lines)]
        rewritten: list[Line] = []
        done = 0
        for start, end in _runs(rows):
            while start < end:
                self._lines_since += start - done
                rewritten += [line for row in rows[done:start] for line in row.lines]
                table, used = self._read(rows[start:end])
                rewritten += table
                done = start + used
                later = (at for at in range(done, end) if len(rows[at].cells) > 1)
                start = next(later, end)
        self._lines_since += len(rows) - done
        return rewritten + [line for row in rows[done:] for line in row.lines]

    def _read(self, rows: list[Row]) -> tuple[list[Line], int]:
        """The lines of the table at the top of these rows, and how many rows it takes."""
        is_next_page = self._pages_since == 1 and self._lines_since <= 2 * _MAX_LINES_AT_BREAK
        carried, self._header = self._header if is_next_page else None, None
        count = count_header_rows(rows) if len(rows) > 1 else 0
        rows = rows[: _next_header(rows, count)]
        body = [row for row in rows[count:] if len(row.cells) > 1]
        columns = find_columns(body)
        if len(columns) < 2:
            return [line for row in rows for line in row.lines], len(rows)

        records = gather_records(rows[count:], columns)
        figures = figure_columns([record.values for record in records])
        names = None
        if is_regular := _is_regular(records):
            if count:
                names = name_columns(rows[:count], columns)
            elif carried:
                names = _carry_names(carried, columns, figures)
        if names:
            self._header = _Header(names, columns, figures)
            self._lines_since = self._pages_since = 0
            lines = [_as_printed(row) for row in rows[:count]]
            lines += [line for record in records for line in _with_names(record, names)]
        elif is_regular and _reads_across(rows, figures):
            lines = [_as_printed(row) for row in rows]
        else:
            return [line for row in rows for line in row.lines], len(rows)
        order = min(line.order for row in rows for line in row.lines)
        return [replace(line, order=order) for line in lines], len(rows)


def _runs(rows: list[Row]) -> Iterator[tuple[int, int]]:
    """Stretches of rows with several cells, and the narrow lines among them."""
    start = 0
    while start < len(rows):
        end = start + 1
        if len(rows[start].cells) > 1:
            end = _end_of_run(rows, start)
            yield start, end
        start = end


def _end_of_run(rows: list[Row], start: int) -> int:
    left, right = rows[start].cells[0][0].left, rows[start].cells[-1][-1].right
    end = start + 1
    gaps: list[float] = []
    for index in range(start + 1, len(rows)):
        row = rows[index]
        gap = (rows[index - 1].baseline - row.baseline) / row.size
        if gap > _MAX_ROW_GAP or (len(gaps) > 2 and gap > max(_BLANK_LINE, 1.7 * max(gaps[-8:]))):
            break
        if _CAPTION.match(row.lines[0].text) and gap > WRAPPED:
            break
        gaps.append(gap)
        first, last = row.cells[0][0], row.cells[-1][-1]
        if len(row.cells) > 1:
            left, right, end = min(left, first.left), max(right, last.right), index + 1
            continue
        is_inside = first.left > rows[end - 1].cells[0][-1].right
        if not is_inside and (last.right - first.left > 0.6 * (right - left) or index - end > 3):
            break
        is_tighter = gap < 0.9 * max(gaps[-4:])
        if end == index and gap < WRAPPED and (is_inside or is_tighter or first.text[0].islower()):
            end = index + 1
    return end


def _next_header(rows: list[Row], count: int) -> int:
    """Where another table starts directly under this one: names in place of its figures."""
    figures = [sum(map(is_figure, row.texts)) for row in rows]
    usual = median(len(row.cells) for row in rows)
    for index in range(count + 1, len(rows) - 1):
        row, above = rows[index], rows[index - 1]
        if figures[index] or len(row.cells) < max(2, 0.75 * usual):
            continue
        is_apart = above.baseline - row.baseline > WRAPPED * row.size
        is_styled = row.is_bold and not above.is_bold and not rows[index + 1].is_bold
        if is_styled or (is_apart and figures[index + 1] > 1 and any(figures[count:index])):
            return index
    return len(rows)


def _is_regular(records: list[Record]) -> bool:
    """Whether the cells form a grid, unlike the labels scattered over a chart."""
    data = [record.values for record in records if record.is_data]
    misfits = sum(not record.values for record in records)
    filled = sum(bool(value) for values in data for value in values)
    return len(data) > 2 * misfits and filled > _MIN_FILLED * sum(map(len, data))


def _reads_across(rows: list[Row], figures: list[int]) -> bool:
    """Whether a grid without names is still a table or a form, and not text side by side."""
    texts = [row.texts for row in rows]
    runs_on = sum(any(text[0].islower() and " " in text for text in row) for row in texts)
    is_form = len(rows) > 1 and all(row[0].endswith(":") for row in texts)
    return is_form or (bool(figures) and len(rows) > max(2, 6 * runs_on))


def _carry_names(header: _Header, columns: list[Span], figures: list[int]) -> list[str] | None:
    """The names from the page before, if each column stands under one of the same kind."""
    places = [overlapped(column, header.columns) for column in columns]
    if any(len(found) != 1 for found in places):
        return None
    indexes = [found[0] for found in places]
    is_alike = all((new in figures) == (old in header.figures) for new, old in enumerate(indexes))
    is_whole = len(set(indexes)) == len(indexes) > 0.75 * len(header.columns)
    return [header.names[index] for index in indexes] if is_alike and is_whole else None


def _as_printed(row: Row) -> Line:
    return replace(row.lines[0], text=row.text, is_row=True)


def _with_names(record: Record, names: list[str]) -> list[Line]:
    if not record.is_data:
        return [_as_printed(row) for row in record.rows]
    return [replace(record.rows[0].lines[0], text=labelled(names, record.values), is_row=True)]
