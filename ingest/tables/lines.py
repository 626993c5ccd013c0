"""A table as running text: one line a row, each value after its column's name."""

from collections.abc import Iterable, Sequence

from ingest.tables.figure_columns import unstacked
from ingest.tables.header import is_header_like, is_value
from ingest.tables.spans import (
    Spanned,
    is_split_below,
    own_columns,
    own_texts,
    stacked_names,
    without_repeats,
)

_MAX_HEADER_ROWS = 4
_MAX_SECTION_LENGTH = 60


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
    section = ""
    for cells in (cells for row in body for cells in unstacked(row)):
        if not names:
            lines.append(unlabelled(cells))
        elif cells[0] and len(own_columns(cells)) == 1:
            lines.append(label := unlabelled(cells))
            # Such a label may head the rows below, unless it is a record with one value.
            is_heading = bool(section) or cells is body[0] or isinstance(cells[1], Spanned)
            section = label.rstrip(":") if is_heading and len(label) <= _MAX_SECTION_LENGTH else ""
        else:
            lines.append(labelled(["", *names], [section, *without_repeats(cells)]))
    if unused := [name for name in dict.fromkeys(names) if not any(name in line for line in lines)]:
        lines.append("; ".join(unused))  # the names of empty columns, as on a blank form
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
