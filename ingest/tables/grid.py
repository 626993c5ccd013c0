"""Rows of cells to a table with named columns."""

from collections.abc import Sequence
from itertools import zip_longest

from ingest.tables.header import find_header, is_data
from ingest.tables.table import MAX_CELLS, MAX_COLUMNS, Row, Table, list_numbers
from ingest.tables.trimming import is_second_header, is_totals_row, is_units_row, merge_headers
from rag.errors import SourceError


def table_from_rows(rows: list[Row]) -> Table:
    """Build a table from a file's non-empty rows."""
    if not rows:
        raise SourceError("empty")
    width = max(len(row.cells) for row in rows)
    if width > MAX_COLUMNS or width * len(rows) > MAX_CELLS:
        raise SourceError(f"over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells")
    notes: list[str] = []
    header, body = _header_and_body(rows, notes)
    if body and is_totals_row(body):
        notes.append(f"Left out the totals on line {body.pop().line}.")
    if overlong := [row.line for row in body if "".join(row.cells[len(header) :]).strip()]:
        notes.append(
            f"More cells than the header has on {list_numbers('line', overlong)}; they are kept "
            "in extra columns. If a value holds the separator, put it in quotes."
        )
    return table_under_header(header, body, notes)


def table_under_header(
    header: list[str], body: list[Row], notes: list[str], labels: Sequence[str] = ()
) -> Table:
    table = Table({}, [row.line for row in body], notes)
    for position, column in enumerate(zip_longest(header, *(row.cells for row in body)), start=1):
        name, cells = " ".join((column[0] or "").split()), column[1:]
        if name or any(cell and cell.strip() for cell in cells):
            name = _unused(name or f"column_{position}", table, header)
            table.columns[name] = cells
            if labels:
                table.labels[name] = labels[position - 1]
    return table


def _header_and_body(rows: list[Row], notes: list[str]) -> tuple[list[str], list[Row]]:
    start = find_header(rows)
    if start:
        titles = list_numbers("line", [row.line for row in rows[:start]])
        notes.append(f"Left out {titles}, above the table.")
    header = rows[start].cells
    if is_data(header):
        notes.append("No header row was found, so the columns are column_1, column_2 and so on.")
        return [""] * len(header), rows[start:]
    # Joined exports repeat their header.
    body = [row for row in rows[start + 1 :] if len(header) == 1 or row.cells != header]
    if body and is_units_row(body):
        notes.append(f"Left out the units on line {body.pop(0).line}.")
    elif body and is_second_header(header, body):
        notes.append(f"Line {body[0].line} was read as a second row of the header.")
        header = merge_headers(header, body.pop(0).cells)
    return header, body


def _unused(name: str, table: Table, header: list[str]) -> str:
    candidate, copy = name, 1
    while candidate in table.columns or (copy > 1 and candidate in header):
        copy += 1
        candidate = f"{name}_{copy}"
    return candidate
