"""Rows of cells, and the columns in which they line up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from ingest.readers.pdf.lines import CELL_GAP, Line, Word, phrase
from ingest.readers.pdf.paragraphs import BULLET

WRAPPED = 1.5  # the most that the lines of one cell stand apart, in font sizes

_LEADER = re.compile(r"\.{4,}$|^\.\.$")
_MARKER = re.compile(r"\(?(?:\d{1,3}|[a-z]|[ivx]+)[.)]|\[\d+\]")
_CURRENCIES = frozenset("$€£¥")
_NUMBER = re.compile(r"(?:^| )[-+−–~<>≤≥$€£¥(.]*\d")
_NO_VALUE = re.compile(r"[-–—−]+|n/?a", re.IGNORECASE)
_MAX_LETTERS_IN_FIGURE = 5
_NARROW_GAP = 0.35  # of the font size; a little over an ordinary space


class Span(NamedTuple):
    left: float
    right: float


@dataclass(eq=False)
class Row:
    lines: list[Line]
    cells: list[list[Word]]
    baseline: float
    size: float

    @cached_property
    def texts(self) -> list[str]:
        return [phrase(cell).text for cell in self.cells]

    @property
    def text(self) -> str:
        return " ".join(word.text for word, _ in _words_across(self.lines))

    @property
    def is_bold(self) -> bool:
        return all(line.is_bold for line in self.lines)


def make_row(lines: list[Line]) -> Row:
    first = lines[0]
    if len(lines) == 1 and not first.words:
        return Row(lines, [[Word(first.text, first.left, first.right)]], first.baseline, first.size)
    size = max(line.size for line in lines)
    cells: list[list[Word]] = [[]]
    for word, starts_line in _words_across(lines):
        if cell := cells[-1]:
            gap = (_NARROW_GAP if starts_line else CELL_GAP) * size
            # Accountants set the currency sign apart from its amount.
            is_sign = cell[-1].text in _CURRENCIES and len(cell) == 1 and word.text[0].isdigit()
            if word.left - cell[-1].right > gap and not is_sign:
                cells.append([])
        _add_word(cells, word)
    cells = [cell for cell in cells if cell] or [[Word(first.text, first.left, first.right)]]
    if len(cells) == 2 and len(cells[0]) == 1:
        marker = cells[0][0].text
        if BULLET.match(marker + " ") or _MARKER.fullmatch(marker):  # a list item
            cells = [cells[0] + cells[1]]
    return Row(lines, cells, first.baseline, size)


def _words_across(lines: list[Line]) -> list[tuple[Word, bool]]:
    """From left to right, since one line may be drawn into the gaps of another."""
    words = [
        (word, not index)
        for line in lines
        for index, word in enumerate(line.words or [Word(line.text, line.left, line.right)])
    ]
    return words if len(lines) == 1 else sorted(words, key=lambda pair: pair[0].left)


def _add_word(cells: list[list[Word]], word: Word) -> None:
    if word.text.endswith("..") and (leader := _LEADER.search(word.text)):  # ends its cell
        if text := word.text[: leader.start()]:
            share = len(text) / len(word.text)
            cells[-1].append(Word(text, word.left, word.left + (word.right - word.left) * share))
        cells.append([])
    else:
        cells[-1].append(word)


@lru_cache(maxsize=4096)
def is_figure(text: str) -> bool:
    """A number, date or amount, perhaps with a unit, or the dash that stands for none."""
    if _NUMBER.search(text):
        return sum(map(str.isalpha, text)) <= _MAX_LETTERS_IN_FIGURE
    return bool(_NO_VALUE.fullmatch(text))


def find_columns(rows: Sequence[Row]) -> list[Span]:
    """The stretches that cells cover. One row in ten may run over into the next column."""
    spans = [Span(cell[0].left, cell[-1].right) for row in rows for cell in row.cells]
    common = _covered(spans, len(rows) // 10)
    rare = _covered([span for span in spans if not overlapped(span, common)], 0)
    return sorted(common + rare)


def _covered(spans: list[Span], tolerance: int) -> list[Span]:
    edges = sorted([(span.left, 1) for span in spans] + [(span.right, -1) for span in spans])
    covered, depth, start = [], 0, 0.0
    for place, step in edges:
        depth += step
        if step > 0 and depth == tolerance + 1:
            start = place
        elif step < 0 and depth == tolerance:
            covered.append(Span(start, place))
    return covered


def overlapped(span: Span | Word, columns: Sequence[Span]) -> list[int]:
    left, right = span.left, span.right
    return [index for index, (start, end) in enumerate(columns) if start < right and left < end]


def split_between(cell: list[Word], columns: Sequence[Span], size: float) -> list[Word]:
    """A cell's text, in several parts if it is really cells that nearly touch."""
    whole = phrase(cell)
    if len(cell) == 1 or len(overlapped(whole, columns)) < 2:
        return [whole]
    parts = [[cell[0]]]
    for before, word in pairwise(cell):
        is_aligned = any(abs(word.left - column.left) < 0.1 * size for column in columns)
        is_apart = word.left - before.right > _NARROW_GAP * size
        in_one_column = len(overlapped(Span(before.left, word.right), columns)) < 2
        if is_aligned or (is_apart and not in_one_column):
            parts.append([])
        parts[-1].append(word)
    return [phrase(part) for part in parts]


def place_cells(row: Row, columns: Sequence[Span]) -> list[str] | None:
    """The row's text in each column, or None if a cell fits no single column."""
    values = [""] * len(columns)
    for cell in row.cells:
        for part in split_between(cell, columns, row.size):
            places = overlapped(part, columns)
            if len(places) != 1:
                return None
            values[places[0]] = f"{values[places[0]]} {part.text}".lstrip()
    return values
