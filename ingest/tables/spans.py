"""Merged cells, laid out on a plain grid."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ingest.tables.table import MAX_COLUMNS


class Spanned(str):
    """The text of a merged cell, repeated in a column after its first."""


class WideCell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def own_columns(cells: Sequence[str]) -> list[int]:
    """The columns in which a row has a text of their own."""
    return [index for index, cell in enumerate(cells) if cell and not isinstance(cell, Spanned)]


def own_texts(cells: Sequence[str]) -> list[str]:
    return [cells[index] for index in own_columns(cells)]


def without_repeats(cells: Sequence[str]) -> list[str]:
    return ["" if isinstance(cell, Spanned) else cell for cell in cells]


def lay_out(rows: Iterable[Iterable[WideCell]]) -> list[list[str]]:
    """A grid from rows that, as in HTML, leave out the places that a merged cell covers."""
    grid: list[list[str]] = []
    hanging: dict[int, tuple[str, int]] = {}  # by column: a text, and the last row that it covers
    for number, row in enumerate(rows):
        hanging = {column: held for column, held in hanging.items() if held[1] >= number}
        column = 0
        for cell in row:
            while column in hanging:
                column += 1
            for step in range(max(1, min(cell.columns, MAX_COLUMNS - column))):
                text = Spanned(cell.text) if step else cell.text
                hanging[column + step] = text, number + cell.rows - 1
        width = max(hanging, default=-1) + 1
        grid.append([hanging.get(column, ("", 0))[0] for column in range(width)])
    return grid


def is_split_below(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a merged cell stands above several cells, as a group's name does."""
    return any(isinstance(cell, Spanned) for cell in _above(upper, own_columns(lower)))


def _above(upper: Sequence[str], columns: list[int]) -> list[str]:
    return [upper[column] for column in columns if column < len(upper) and upper[column]]


def stacked_names(header_rows: Sequence[Sequence[str]]) -> list[str]:
    """Each column's name, from a header of any number of rows of equal length."""
    parts = (dict.fromkeys(filter(None, column)) for column in zip(*header_rows, strict=True))
    return [" ".join(" ".join(part).split()) for part in parts]
