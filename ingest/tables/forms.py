"""The parts of a sheet that are no table, such as forms and footnotes, as lines of text."""

from collections.abc import Iterator
from typing import NamedTuple

from ingest.tables.lines import labelled, unlabelled
from ingest.tables.spans import own_columns, own_texts
from ingest.tables.table import Row


class Passage(NamedTuple):
    row: int  # where it starts
    text: str
    caption: str


def is_lone(row: Row) -> bool:
    """Whether a row has one cell, as titles, section labels and footnotes do."""
    return len(own_columns(row.cells)) == 1


def passages(rows: list[Row], caption: str) -> Iterator[Passage]:
    """One for each section, which starts where a lone cell follows labelled values."""
    start = 0
    for end in range(1, len(rows) + 1):
        if end == len(rows) or (is_lone(rows[end]) and not is_lone(rows[end - 1])):
            yield Passage(rows[start].line, "\n".join(_lines(rows[start:end])), caption)
            start = end


def _lines(rows: list[Row]) -> Iterator[str]:
    index = 0
    while index < len(rows):
        cells = rows[index].cells
        if index + 1 < len(rows) and _are_labels_above(cells, rows[index + 1].cells):
            labels = [label.removesuffix(":") for label in own_texts(cells)]
            yield labelled(labels, own_texts(rows[index + 1].cells))
            index += 2
        else:
            yield unlabelled(cells)
            index += 1


def _are_labels_above(upper: list[str], lower: list[str]) -> bool:
    above, below = (sum(text.endswith(":") for text in own_texts(row)) for row in (upper, lower))
    columns = own_columns(upper)
    return columns == own_columns(lower) and above * 2 > len(columns) and not below
