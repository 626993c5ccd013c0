"""Drops running headers, footers and page numbers."""

import re
from collections import defaultdict

from ingest.readers.pdf.lines import CELL_GAP, Line, group_words

_MARGIN = 0.12  # of the page's height
_MAX_LINES_IN_MARGIN = 3
_MIN_SHARE_OF_PAGES = 0.3  # books alternate two headers
_ENOUGH_PAGES = 8  # a chapter's header covers a small share of a long book
_NUMBER = re.compile(r"(?<!\d)\d{1,6}(?!\d)")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?\d+(?: ?(?:/|of) ?\d+)?\W*", re.IGNORECASE)

_Key = tuple[str, int | None, int]


def drop_running_lines(pages: list[list[Line]]) -> list[list[Line]]:
    repeats: dict[_Key, dict[int, Line]] = defaultdict(dict)
    for number, page in enumerate(pages):
        for line in _margin_lines(page):
            for key in _keys(line, number):
                repeats[key][number] = line

    needed = min(max(3, len(pages) * _MIN_SHARE_OF_PAGES), _ENOUGH_PAGES)
    running: set[int] = set()
    for lines_by_page in repeats.values():
        lines = list(lines_by_page.values())
        if _PAGE_NUMBER.fullmatch(lines[0].text) and len(lines) >= 2:
            running.update(map(id, lines))
        elif len(lines) >= needed:
            # A header on the first page may be the only place that names the document.
            is_title = 0 in lines_by_page and lines[0].height_on_page > 0.5
            running.update(map(id, lines[1:] if is_title else lines))
    return [[line for line in page if id(line) not in running] or page for page in pages]


def _margin_lines(page: list[Line]) -> list[Line]:
    """Sideways stamps, and at the top and bottom, page numbers and lines that a gap sets apart."""
    rising = sorted((line for line in page if not line.angle), key=lambda line: line.height_on_page)
    found = [line for line in page if line.angle and abs(line.height_on_page - 0.5) > 0.5 - _MARGIN]
    for lines in (rising, rising[::-1]):
        count = 0
        for index, line in enumerate(lines[: min(_MAX_LINES_IN_MARGIN, len(lines) - 1)]):
            if _MARGIN < line.height_on_page < 1 - _MARGIN:
                break
            if _is_in_table(line, lines[index + 1]):
                break
            gap = abs(line.baseline - lines[index + 1].baseline)
            if gap > 1.6 * line.size or _PAGE_NUMBER.fullmatch(line.text):
                count = index + 1
        found += lines[:count]
    return found


def _is_in_table(line: Line, neighbour: Line) -> bool:
    """A table's header also repeats at the top of each page."""
    cells = [len(group_words(each.words, CELL_GAP * each.size)) for each in (line, neighbour)]
    return min(cells) >= 3 and abs(line.baseline - neighbour.baseline) < 3 * line.size


def _keys(line: Line, page_number: int) -> list[_Key]:
    """Keys that match where the text repeats, but for a number that rises with the page."""
    text, place = line.text, round(line.height_on_page * 25)
    keys: list[_Key] = [(text, None, place)]
    for match in _NUMBER.finditer(text):
        rest = (text[: match.start()] + text[match.end() :]).strip()
        keys.append((rest, int(match[0]) - page_number, place))
    return keys
