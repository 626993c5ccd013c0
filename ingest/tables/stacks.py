"""Finds where one table on a sheet ends and the next begins."""

import re
from collections.abc import Iterator

from ingest.tables.columns import MISSING
from ingest.tables.forms import is_lone
from ingest.tables.header import YEAR, is_value
from ingest.tables.sheet_header import could_be_names
from ingest.tables.spans import own_columns, own_texts
from ingest.tables.table import Row

_FOOTNOTE = re.compile(r"[*†‡¹²³]|[(\[]?\w{1,2}[)\]] |(notes?|sources?|quelle)\b", re.IGNORECASE)
_SENTENCE_WORDS = 10


def follows_gap(rows: list[Row], index: int) -> bool:
    return index > 0 and rows[index].line > rows[index - 1].line + 1


def is_footnote(row: Row) -> bool:
    text = own_texts(row.cells)[0]
    return bool(_FOOTNOTE.match(text)) or len(text.split()) >= _SENTENCE_WORDS


def split_stacked(rows: list[Row]) -> Iterator[list[Row]]:
    """Blocks of rows, each with at most one table, its titles and its footnotes."""
    start = 0
    wide: list[int] = []  # the block's rows that have several cells
    for index, row in enumerate(rows):
        if is_lone(row):
            continue
        is_set_off = len(wide) > 1 and row.line > rows[wide[-1]].line + 1
        if is_set_off and _starts_table(rows, index, wide):
            cut = index
            while cut - 1 > wide[-1] and not _is_remark_on_table(rows, cut - 1, wide[-1]):
                cut -= 1
            yield rows[start:cut]
            start, wide = cut, []
        wide.append(index)
    if rows:
        yield rows[start:]


def _is_remark_on_table(rows: list[Row], index: int, last_row: int) -> bool:
    is_attached = rows[index].line - rows[last_row].line == index - last_row
    return is_footnote(rows[index]) or (is_attached and follows_gap(rows, index + 1))


def _starts_table(rows: list[Row], index: int, wide: list[int]) -> bool:
    cells, previous = rows[index].cells, rows[wide[-1]].cells
    if not could_be_names(cells):
        return False
    if cells == rows[wide[0]].cells:
        return True
    has_title = index - 1 > wide[-1]
    columns = set(own_columns(cells))
    # Words where the table above has numbers, or where the rows below have them.
    for other in (previous, *(row.cells for row in rows[index + 1 : index + 2])):
        facing = [cells[column] for column in columns if is_value(other[column])]
        words = [text for text in facing if text.lower() not in MISSING and not is_value(text)]
        if len(words) * 2 > len(facing):
            return True
    if has_title and len(columns) > 2 and all(YEAR.fullmatch(text) for text in cells[1:] if text):
        return True
    # Among tables of words alone, only another shape shows a new one.
    used = {column for at in wide[:3] + wide[-3:] for column in own_columns(rows[at].cells)}
    below = [set(own_columns(row.cells)) for row in rows[index + 1 : index + 3]]
    is_narrower = has_title and columns != used and all(shape == columns for shape in below)
    return bool(below) and (is_narrower or len(columns - used) * 3 >= len(columns))
