"""Pages of lines to a document's text: the steps, in order."""

import re
from collections import defaultdict

from ingest.readers.pdf.columns import split_columns
from ingest.readers.pdf.headings import OutlineEntry, mark_headings
from ingest.readers.pdf.lines import Line, body_size, count_characters, joined, rows_of
from ingest.readers.pdf.margins import drop_running_lines
from ingest.readers.pdf.paragraphs import lay_out
from ingest.readers.pdf.tables import TableReader
from rag.documents import Heading

_FOOTNOTE_MARK = re.compile(r"\d{1,3}(?![\d.,]\d)|[*∗†‡§¹²³⁴⁵⁶⁷⁸⁹]")
_FOOTNOTE_SIZE = 0.95  # of the body's
_ANGLE_NOISE = 4  # degrees, in the text layer of a crooked scan
_MAX_BLOCKS = 300


def compose(
    pages: list[list[Line]], outline: list[OutlineEntry]
) -> tuple[str, tuple[int, ...], tuple[Heading, ...]]:
    """The document's text, the offset of each page, and the headings."""
    for page in pages:
        _turn_upright(page)
    pages = drop_running_lines(pages)
    tables, body = TableReader(), body_size(pages)
    pages = [_arrange(page, tables, body) for page in pages]
    mark_headings(pages, outline)
    return lay_out(pages)


def _by_angle(page: list[Line]) -> dict[int, list[Line]]:
    groups = defaultdict(list)
    for line in page:
        groups[line.angle].append(line)
    return groups


def _turn_upright(page: list[Line]) -> None:
    groups = _by_angle(page)
    usual = max(groups, key=lambda angle: count_characters(groups[angle]), default=0)
    for order, line in enumerate(page):
        angle = (line.angle - usual) % 360
        line.angle = angle if _ANGLE_NOISE < angle < 360 - _ANGLE_NOISE else 0
        line.order = order


def _arrange(page: list[Line], tables: TableReader, body: float) -> list[Line]:
    """The body column by column, then the footnotes, then whatever runs another way."""
    arranged, footnotes, turned = [], [], []
    tables.turn_page()
    for angle, lines in sorted(_by_angle(page).items()):
        if angle:
            turned += _in_order(TableReader().rewrite(lines))
            continue
        for number, region in enumerate(split_columns(lines)):
            ordered = _in_order(tables.rewrite(region))
            for line in ordered:
                line.region = number
            start = _footnotes_start(ordered, body)
            arranged += ordered[:start]
            footnotes += ordered[start:]
    return arranged + footnotes + turned


def _in_order(lines: list[Line]) -> list[Line]:
    """The drawing order, except that a block of lines comes before those under it."""
    blocks: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.order):
        if blocks and _follows(blocks[-1][-1], line):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    has_prose = sum(line.text[0].islower() for line in lines) > len(lines) / 20
    is_scattered = len(blocks) > max(4, len(lines) / 2) and not has_prose
    if lines[0].is_scanned or is_scattered or len(blocks) > _MAX_BLOCKS:
        return [joined(row) for row in rows_of(lines)]

    placed: list[list[Line]] = []
    for block in blocks:
        under = (index for index, other in enumerate(placed) if _is_above(block, other))
        placed.insert(next(under, len(placed)), block)
    return [line for block in placed for line in block]


def _follows(line: Line, below: Line) -> bool:
    return -line.size < line.baseline - below.baseline < 3 * line.size


def _is_above(block: list[Line], other: list[Line]) -> bool:
    if block[-1].baseline <= other[0].baseline:
        return False
    right = min(max(line.right for line in lines) for lines in (block, other))
    return right > max(min(line.left for line in lines) for lines in (block, other))


def _footnotes_start(column: list[Line], body: float) -> int:
    """The first marked line in the small type that ends a column."""
    start = len(column)
    for index in range(len(column) - 1, 0, -1):
        line = column[index]
        if line.size > _FOOTNOTE_SIZE * body or line.is_row:
            return start
        above = column[index - 1]
        is_carried_over = line.text[0].islower() and above.size > _FOOTNOTE_SIZE * body
        if (_FOOTNOTE_MARK.match(line.text) or is_carried_over) and line.height_on_page < 0.5:
            is_apart = above.baseline - line.baseline > 1.5 * line.size
            start = index if is_apart else start
    return len(column)  # small type throughout is no footnote
