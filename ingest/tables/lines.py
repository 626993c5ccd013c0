"""A table as running text: one line a row, each value after its column's name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from ingest.tables.header import is_header_like, is_value
from ingest.tables.spans import (
    is_split_below,
    own_columns,
    own_texts,
    stacked_names,
    without_repeats,
)

_MAX_HEADER_ROWS = 4
_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*\w{0,2}\W{0,3}|[-–—]+|n/?a|nil", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,4}|\D{0,3}000s?")


def labelled(names: Iterable[str], values: Iterable[str]) -> str:
    """One row as "name: value; name: value", without its empty cells."""
    pairs = zip(names, values, strict=True)
    line = "; ".join(f"{name}: {value}" if name else value for name, value in pairs if value)
    return line.replace("\n", " ")


def unlabelled(cells: Sequence[str]) -> str:
    """A row that has no header above it, and so holds its own labels."""
    texts = [" ".join(text.split()) for text in own_texts(cells)]
    line = texts[0] if texts else ""
    for text in texts[1:]:
        if text == ":" or line.endswith(":"):
            line = line.removesuffix(":") + (":" if text == ":" else f": {text}")
        elif len(texts) == 2 and not is_value(line):
            line += f": {text}"
        else:
            line += f" {text}" if line.isdigit() and not is_value(text) else f"; {text}"
    return line


def table_lines(rows: Sequence[Sequence[str]], marked_headers: int = 0) -> list[str]:
    """`marked_headers` counts the first rows that the format itself shows as a header."""
    width = max(map(len, rows), default=0)
    grid = [[*row, *[""] * (width - len(row))] for row in rows if any(row)]
    lines = []
    while grid and len(own_columns(grid[0])) == 1 and (grid[0][0] or len(grid) == 1):
        lines.append(unlabelled(grid.pop(0)))  # a title inside the table
        marked_headers -= 1
    depth = _header_depth(grid, marked_headers)
    names = [name.removesuffix(":") for name in stacked_names(grid[:depth])]
    body = [row for row in grid[depth:] if row not in grid[:depth]]
    if any(name and not any(row[index] for row in body) for index, name in enumerate(names)):
        lines.append("; ".join(filter(None, dict.fromkeys(names))))  # or it would be lost
    for row in body:
        for cells in _unstacked(row):
            is_section = len(own_columns(cells)) == 1 and cells[0]
            values = without_repeats(cells)
            lines.append(labelled(names, values) if names and not is_section else unlabelled(cells))
    return [line for line in lines if line]


def _header_depth(grid: list[list[str]], marked: int) -> int:
    if len(grid) < 2:
        return 0
    depth = marked if 0 < marked < min(len(grid), _MAX_HEADER_ROWS + 1) else int(_has_header(grid))
    while (
        0 < depth < min(_MAX_HEADER_ROWS, len(grid) - 1)
        and is_split_below(grid[depth - 1], grid[depth])
        and is_header_like(own_texts(grid[depth]))
    ):
        depth += 1
    return depth


def _has_header(grid: list[list[str]]) -> bool:
    first = own_texts(grid[0])
    if not grid[0][0] and grid[1][0]:  # an empty corner
        return True
    if not is_header_like(first) or any(text.endswith(":") for text in first):
        return False
    # Two columns of words are as often labels with their values, and read well either way.
    return len(grid[0]) > 2 or any(all(is_value(row[side]) for row in grid[1:]) for side in (0, 1))


def _unstacked(row: list[str]) -> Iterator[list[str]]:
    """The rows that were typed into one, with a whole column of figures in each cell."""
    stacks = [cell.split("\n") if cell else [] for cell in without_repeats(row)]
    figures = [stack for stack in stacks if _is_column_of_figures(stack)]
    if not figures:
        yield row
        return
    for stack in figures:
        if _UNIT.fullmatch(stack[0]) and not _FIGURE.fullmatch(stack[0]):
            unit = stack.pop(0)
            stack[:] = [f"{text} {unit}" if text[-1].isdigit() else text for text in stack]
    height = max(map(len, figures))
    stacks = [stack if stack in figures else _fit_labels(stack, height) for stack in stacks]
    tall = [stack for stack in stacks if len(stack) > 1]
    if len(tall) < 2 or any(len(stack) != height for stack in tall):
        # Pairing columns of unequal length would give figures the wrong labels.
        yield [" / ".join(cell.split("\n")) for cell in without_repeats(row)]
        return
    for cells in zip_longest(*stacks, fillvalue=""):
        yield [cell or "".join(stack[:1]) for cell, stack in zip(cells, stacks, strict=True)]


def _is_column_of_figures(stack: list[str]) -> bool:
    count = sum(bool(_FIGURE.fullmatch(text)) for text in stack)
    return count >= 2 and count * 3 >= len(stack) * 2


def _fit_labels(labels: list[str], height: int) -> list[str]:
    """Rejoin labels that run over two lines, if there are more labels than figures."""
    if len(labels) <= height:
        return labels
    joined = labels[:1]
    for label in labels[1:]:
        if label[0].islower() or label[0] == "(" or joined[-1].endswith(":"):
            joined[-1] += f" {label}"
        else:
            joined.append(label)
    return joined
