"""Splits a sheet into its tables and the text around them, and loses no cell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ingest.tables.documents import join_titles
from ingest.tables.forms import Passage, is_lone, passages
from ingest.tables.header import is_header_like, is_value
from ingest.tables.lines import labelled, unlabelled
from ingest.tables.sheet_header import Header, find_sheet_header
from ingest.tables.spans import Spanned, own_columns, own_texts, without_repeats
from ingest.tables.stacks import follows_gap, is_footnote, split_stacked
from ingest.tables.table import Row
from ingest.tables.trimming import is_totals_row

_MAX_CAPTION_LENGTH = 160  # a longer title would be cut when it is indexed
_MIN_HEADERLESS_ROWS = 5
_COLUMN_NAME = re.compile(r"\S+( \S+){0,2}")


@dataclass(frozen=True)
class SheetTable:
    header: Header
    body: list[Row]
    caption: str
    sections: dict[int, str] = field(default_factory=dict)  # the label above each row, by number


def split_sheet(rows: list[Row]) -> Iterator[SheetTable | Passage]:
    titles_by_names: dict[tuple[str, ...], list[Row]] = {}
    for block in split_stacked(rows):
        header = find_sheet_header(block) or _single_column(block) or _headerless(block)
        if header is None:
            yield from passages(block, own_texts(rows[0].cells)[0][:_MAX_CAPTION_LENGTH])
            continue
        above = block[: header.start]
        # A table that repeats another's columns, with no title of its own, continues it.
        titles = list(filter(is_lone, above))
        shared = titles_by_names.setdefault(tuple(header.names), titles)
        caption, is_complete = _caption(above if titles else shared + above)
        if not is_complete:
            yield from passages(above, "")
        yield from _table(block, header, caption)


def _single_column(block: list[Row]) -> Header | None:
    """A list under a short name, without gaps."""
    first = block[0].cells
    is_list = len(block) > 2 and block[-1].line - block[0].line < len(block) * 1.1
    if is_list and is_lone(block[0]) and _COLUMN_NAME.fullmatch(own_texts(first)[0]):
        is_aligned = all(own_columns(row.cells) == own_columns(first) for row in block)
        if is_aligned and is_header_like(own_texts(first)):
            return Header(0, 1, without_repeats(first), without_repeats(first))
    return None


def _headerless(block: list[Row]) -> Header | None:
    """Many rows of one shape, with numbers or dates, are a table even without names."""
    start = next((index for index, row in enumerate(block) if not is_lone(row)), 0)
    shape, body = own_columns(block[start].cells), block[start:]
    alike = sum(own_columns(row.cells) == shape for row in body)
    texts = own_texts(block[start].cells)
    is_data = any(map(is_value, texts if len(shape) > 2 else texts[:1]))
    if is_data and alike >= max(_MIN_HEADERLESS_ROWS, len(body) * 0.8):
        blanks = [""] * len(block[start].cells)
        return Header(start, start, blanks, blanks)
    return None


def _caption(above: list[Row]) -> tuple[str, bool]:
    """A table's title from the rows above it, and whether it holds all that they say."""
    lines = [
        " ".join(" ".join(own_texts(row.cells)).split())
        if row is above[-1]
        else unlabelled(row.cells)
        for row in above
    ]
    if len(caption := " > ".join(lines)) <= _MAX_CAPTION_LENGTH:
        return caption, True
    ends = dict.fromkeys([lines[0], lines[-1]])
    return " > ".join(line[: _MAX_CAPTION_LENGTH // len(ends)] for line in ends), False


def _table(block: list[Row], header: Header, caption: str) -> Iterator[SheetTable | Passage]:
    header_rows, rows = block[header.start : header.end], block[header.end :]
    has_columns = not all(map(is_lone, rows))
    end = _end_of_body(rows) if has_columns else len(rows)
    # The text of a list is its values alone, so its name goes into the title.
    title = caption if has_columns else join_titles(caption, *header.labels)
    table = SheetTable(header, [], title)
    repeated = [row.cells for row in header_rows] if has_columns else []
    section, has_sections = "", False
    for index, row in enumerate(rows[:end]):
        if has_columns and _is_section(rows, index, has_sections):
            text = unlabelled(row.cells)
            # A label that no row follows is kept before the next.
            section = f"{section} > {text}" if index and is_lone(rows[index - 1]) else text
            has_sections = True
        elif row.cells not in repeated:
            table.body.append(Row(row.line, without_repeats(row.cells)))
            table.sections[row.line] = section
    # As a row of the table, the totals would be counted twice in every sum.
    totals = table.body.pop() if table.body and is_totals_row(table.body) else None
    if table.body:
        yield table
    else:
        yield from passages(header_rows + rows[:end], caption)
    if totals:
        yield Passage(totals.line, labelled(header.labels, totals.cells), caption)
    yield from passages(rows[end:], caption)


def _end_of_body(rows: list[Row]) -> int:
    """The index of the first of the lone cells under a table that is a remark and no record."""
    end = len(rows)
    while is_lone(rows[end - 1]):
        end -= 1
    while end < len(rows) and not (follows_gap(rows, end) or is_footnote(rows[end])):
        end += 1
    return end


def _is_section(rows: list[Row], index: int, has_sections: bool) -> bool:
    """Whether a lone cell labels the rows below it, and is not a record with one value."""
    cells = rows[index].cells
    if not cells[0] or not is_lone(rows[index]) or is_value(cells[0]):
        return False
    is_set_off = index == 0 or follows_gap(rows, index) or isinstance(cells[1], Spanned)
    is_followed = not all(is_lone(row) for row in rows[index + 1 : index + 4])
    is_short = len(cells[0]) <= _MAX_CAPTION_LENGTH // 2
    return is_followed and is_short and (has_sections or is_set_off or cells[0].endswith(":"))
