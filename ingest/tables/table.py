"""A table as a reader found it, before its columns are typed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rag.documents import Scalar

Cell = Scalar | list[Scalar] | None

MAX_CELLS = 100_000_000  # rows times columns, which can far exceed a sparse file's size
MAX_COLUMNS = 20_000


class Figure(str):
    """A number that the file stores as one, so that its point is surely a decimal point."""


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    columns: dict[str, Sequence[Cell]]
    lines: list[int]  # where each row starts in the file, for notes
    notes: list[str] = field(default_factory=list)
    decimal_mark: str | None = None  # the one that the format implies, if any
    has_own_types: bool = False  # the format tells 7 from "7"
    labels: dict[str, str] = field(default_factory=dict)  # what a row's text calls each column
    line_noun: str = "line"  # what `lines` count


def as_written(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list):
        return ", ".join(map(as_written, cell))
    return "" if cell is None else json.dumps(cell)


def list_numbers(noun: str, numbers: Sequence[int], shown: int = 5) -> str:
    """For a note: "line 3", or "lines 3, 4, 5, 8, 9 and 12 more"."""
    plural = "s" if len(numbers) > 1 else ""
    rest = f" and {len(numbers) - shown:,} more" if len(numbers) > shown else ""
    return f"{noun}{plural} {', '.join(map(str, numbers[:shown]))}{rest}"
