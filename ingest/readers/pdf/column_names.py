"""Which rows of a table are its header, and the name that they give each column."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ingest.readers.pdf.grid import WRAPPED, Row, Span, is_figure, overlapped, split_between
from ingest.readers.pdf.lines import Word

_MAX_HEADER_ROWS = 4
_MAX_NAME_LENGTH = 80
_YEAR = re.compile(r"(?<![\d,.])(?:19|20)\d\d(?![\d,]|\.\d)")
_UNIT = re.compile(r"\(?[$€£]?['’]?000s?\)?")
_NOT_A_NAME = re.compile(r"^[•◦▪]|[:,;]$|(?: \S+){3}\.$|(?: \S+){8}")
_USUAL_NAME = re.compile(
    r"\b(name|description|type|date|item|category|status|role|title|city|country|location|notes?"
    r"|comments?|department|owner|product|code|id|value|term|definition|meaning|e-?mail|phone"
    r"|address|amount|price|cost|total|quantity|qty|number|rate|year|month|region|unit)\b",
    re.IGNORECASE,
)


def count_header_rows(rows: Sequence[Row]) -> int:
    """How many rows at the top stand out as names, by their type, words or lack of figures."""
    texts = [row.texts for row in rows]
    first_figures = _first_row_of_figures(texts)
    if not first_figures or any(map(_NOT_A_NAME.search, texts[0])):
        return 0
    body = [row for row in rows[1:] if len(row.cells) > 1]
    is_styled = rows[0].is_bold and sum(row.is_bold for row in body) * 2 <= len(body)
    is_usual = sum(bool(_USUAL_NAME.search(text)) for text in texts[0]) * 2 > len(texts[0])
    with_figures = sum(any(map(is_figure, row.texts)) for row in body)
    above_figures = first_figures <= _MAX_HEADER_ROWS and with_figures > 0.6 * len(body)
    # Two columns are as often labels and their values, the first of which is not a figure.
    is_wide = max(map(len, texts)) > 2 or bool(_USUAL_NAME.search(texts[0][-1]))
    if not (is_styled or is_usual or (above_figures and is_wide)):
        return 0

    count = 1
    while count < min(first_figures, _MAX_HEADER_ROWS, len(rows) - 1):
        above, row = rows[count - 1], rows[count]
        is_close = above.baseline - row.baseline < WRAPPED * row.size
        is_under_groups = len(row.cells) > max(map(len, texts[:count]))
        is_label = len(row.cells) == 1 and row.cells[0][0].left < rows[-1].cells[0][-1].right
        if is_styled and not row.is_bold and not (above_figures and is_under_groups):
            break
        if is_label and texts[count][0][0].isupper() and not _is_last_label(rows, count):
            break
        if not ((is_close and (is_styled or above_figures)) or (is_under_groups and above_figures)):
            break
        count += 1
    return count


def _is_last_label(rows: Sequence[Row], index: int) -> bool:
    """Whether the first column's name is centred between two rows of the header."""
    return rows[index - 1].baseline - rows[index].baseline < 0.9 * rows[index].size


def _first_row_of_figures(texts: list[list[str]]) -> int:
    """Years name columns too, unless many rows hold one."""
    with_years = sum(any(map(_YEAR.search, row)) for row in texts)
    years_are_names = with_years <= max(1, 0.3 * len(texts))
    for index, row in enumerate(texts):
        figures = [text for text in row if is_figure(text) and not _UNIT.fullmatch(text)]
        if figures and not (years_are_names and index < 3 and all(map(_YEAR.search, figures))):
            return index
    return len(texts)


def name_columns(header: Sequence[Row], columns: Sequence[Span]) -> list[str] | None:
    """A name for each column, or None if there is any doubt. The first may be blank."""
    rows = [
        [part for cell in row.cells for part in split_between(cell, columns, row.size)]
        for row in header
    ]
    columns = _widened(columns, max(rows, key=len))
    names = [""] * len(columns)
    for cells in reversed(rows):
        places = list(zip(cells, _places(cells, columns, names), strict=True))
        for cell, indexes in places:
            is_stray = not indexes and len(rows) > 1 and cell.left > columns[0].left
            if is_stray or (len(indexes) > 1 and not all(names[index] for index in indexes)):
                return None
        for cell, indexes in reversed(places):
            for index in indexes:
                names[index] = f"{cell.text} {names[index]}".strip()
    is_clear = all(names[1:]) and len(set(names)) == len(names)
    return names if is_clear and max(map(len, names)) <= _MAX_NAME_LENGTH else None


def _widened(columns: Sequence[Span], cells: list[Word]) -> Sequence[Span]:
    """Columns that take in their names, if one row has a name for each."""
    if len(cells) != len(columns):
        return columns
    wider = [
        Span(min(column.left, cell.left), max(column.right, cell.right))
        for column, cell in zip(columns, cells, strict=True)
    ]
    return wider if all(left.right < right.left for left, right in pairwise(wider)) else columns


def _places(cells: list[Word], columns: Sequence[Span], below: list[str]) -> list[list[int]]:
    """The columns that each cell of a header row stands over."""
    places = [overlapped(cell, columns) for cell in cells]
    # Names are often aligned differently from their values, and then only the order tells.
    skipped = len(columns) - len(cells)
    if skipped in (0, 1) and not (skipped and any(below)):
        in_order = [[index] for index in range(skipped, len(columns))]
        if all(not seen or own[0] in seen for seen, own in zip(places, in_order, strict=True)):
            return in_order
    for group in _repeating_groups(below):
        extent = Span(columns[group[0]].left, columns[group[-1]].right)
        above = [index for index, cell in enumerate(cells) if overlapped(cell, [extent])]
        if len(above) == 1:
            places[above[0]] = sorted({*places[above[0]], *group})
    return places


def _repeating_groups(names: list[str]) -> list[list[int]]:
    """`Net Gross Net Gross` is two groups, each under a name of its own."""
    counts = Counter(names)
    groups: list[list[int]] = [[]]
    for index, name in enumerate(names):
        repeats = name and counts[name] > 1
        if not repeats or name in (names[other] for other in groups[-1]):
            groups.append([])
        if repeats:
            groups[-1].append(index)
    return [group for group in groups if group]
