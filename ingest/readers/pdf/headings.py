"""A PDF's title and headings, from its metadata and outline or else from font sizes."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

import pypdfium2 as pdfium

from ingest.readers.pdf.lines import Line, body_size

_LARGER = 1.15  # than the body text
_SLIGHTLY_LARGER = 1.05  # enough for a line with a section number
_MAX_LINES = 3
_MAX_LENGTH = 200
_MAX_LEVEL = 6
_SECTION_NUMBER = re.compile(r"^(?:\d+|[A-Z](?=[. ]))(?:\.\d+)*\.? ")
_MAX_NAME_LENGTH = 30
_CONTENTS = re.compile(
    r"(table of )?contents|table des matières|sommaire|inhalt(sverzeichnis)?|índice", re.IGNORECASE
)
_REFERENCES = re.compile(
    r"r[eé]f[eé]rences|referencias|bibliogra(phy|phie|f[ií]a)|(works|literature) cited"
    r"|literatur(verzeichnis)?",
    re.IGNORECASE,
)
_PLACEHOLDER_TITLE = re.compile(
    r"^(untitled|microsoft |powerpoint |(slide|document|presentation|title|layout) ?\d*$)"
    r"|\.(docx?|pdf|pptx?|xlsx?|odt|rtf|txt|dvi|tex|indd|qxd|qxp|hwp|html?)$|^\S*[_\\/\d]\S*$",
    re.IGNORECASE,
)


class OutlineEntry(NamedTuple):
    page_index: int
    level: int
    text: str


def read_outline(pdf: pdfium.PdfDocument) -> list[OutlineEntry]:
    entries = []
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None and index < len(pdf):
            try:
                entries.append(OutlineEntry(index, bookmark.level + 1, bookmark.get_title()))
            except UnicodeError:
                continue
    return entries


def choose_title(stated: str, pages: list[list[Line]]) -> str:
    """The stated title unless a program made it up, else the first page's largest text."""
    largest = _largest_text(pages)
    if not _has_words(stated) or _PLACEHOLDER_TITLE.search(stated.strip()):
        return largest
    # A file made from a copy of another keeps that one's title.
    opening = " ".join(line.text for page in pages[:2] for line in page).casefold()
    words = re.findall(r"\w{4,}", stated.casefold())
    is_stale = sum(word in opening for word in words) * 2 < len(words)
    return largest if is_stale and len(largest.split()) >= 3 else stated


def _largest_text(pages: list[list[Line]]) -> str:
    # Preprint servers stamp large text sideways in the margin, and logos stand at the foot.
    placed = (line for line in pages[0] if not line.angle and line.height_on_page > 0.2)
    lines = [line for line in placed if _has_words(line.text)]
    if not lines:
        return ""
    start = max(range(len(lines)), key=lambda index: lines[index].size)
    title = " ".join(line.text for line in _run_of_one_size(lines, start))
    stands_out = lines[start].size >= body_size(pages) * _LARGER
    return title if stands_out and len(title) <= _MAX_LENGTH else ""


def mark_headings(pages: list[list[Line]], outline: list[OutlineEntry]) -> None:
    found = sum(_mark_entry(pages[entry.page_index], entry) for entry in outline)
    if found < 2:
        _mark_by_size(pages)
        _mark_by_weight(pages)
    _mark_by_name(pages)


def _mark_entry(page: list[Line], entry: OutlineEntry) -> bool:
    wanted = _letters(entry.text)
    for start, line in enumerate(page):
        if line.heading_level or not (seen := _letters(line.text)):
            continue
        end = start + 1
        while seen != wanted and wanted.startswith(seen) and end < len(page):
            seen += _letters(page[end].text)
            end += 1
        if seen == wanted:
            _mark(page[start:end], entry.level)
            return True
    return False


def _mark_by_size(pages: list[list[Line]]) -> None:
    body = body_size(pages)
    runs = []
    for page in pages:
        start = 0
        while start < len(page):
            line = page[start]
            larger = _SLIGHTLY_LARGER if _SECTION_NUMBER.match(line.text) else _LARGER
            run = _run_of_one_size(page, start) if line.size >= body * larger else []
            if run and _reads_like_heading(run):
                runs.append(run)
            start += len(run) or 1
    sizes = sorted({round(run[0].size) for run in runs}, reverse=True)
    for run in runs:
        _mark(run, min(sizes.index(round(run[0].size)) + 1, _MAX_LEVEL))


def _mark_by_weight(pages: list[list[Line]]) -> None:
    """A bold line that stands alone above ordinary text."""
    body, level = body_size(pages), min(_deepest_level(pages) + 1, _MAX_LEVEL)
    for page in pages:
        for index, (line, below) in enumerate(pairwise(page)):
            if not line.is_bold or line.heading_level or below.is_bold or line.size < 0.85 * body:
                continue
            above = page[index - 1]
            is_apart = not index or not 0 < above.baseline - line.baseline < 1.4 * line.size
            is_whole = not (below.text[0].islower() or line.has_cells or "...." in line.text)
            if is_apart and is_whole and _reads_like_heading([line]):
                _mark([line], level)


def _mark_by_name(pages: list[list[Line]]) -> None:
    """Contents and reference lists, which outlines leave out and plain type does not show."""
    levels = {
        line.size: line.heading_level for page in pages for line in page if line.heading_level
    }
    deepest = _deepest_level(pages) or 1
    for number, page in enumerate(pages):
        for line in page:
            if line.heading_level or line.is_row or len(line.text) > _MAX_NAME_LENGTH:
                continue
            # A section lasts until the next heading, and must not swallow the body.
            name = _SECTION_NUMBER.sub("", line.text)
            is_closed = bool(_CONTENTS.fullmatch(name) or _REFERENCES.fullmatch(name)) and any(
                other.heading_level for later in pages[number + 1 : number + 4] for other in later
            )
            is_late = (number + 1) * 2 > len(pages)
            if name[:1].isupper() and (is_closed or (is_late and _REFERENCES.fullmatch(name))):
                _mark([line], levels.get(line.size, deepest))


def _deepest_level(pages: list[list[Line]]) -> int:
    return max((line.heading_level for page in pages for line in page), default=0)


def _run_of_one_size(lines: list[Line], start: int) -> list[Line]:
    def continues(index: int) -> bool:
        above, line = lines[index - 1], lines[index]
        return line.size == above.size and 0 < above.baseline - line.baseline < 1.8 * line.size

    following = takewhile(continues, range(start + 1, len(lines)))
    return [lines[index] for index in (start, *following)]


def _reads_like_heading(run: list[Line]) -> bool:
    text = " ".join(line.text for line in run)
    is_short = len(run) <= _MAX_LINES and len(text) <= _MAX_LENGTH
    is_prose = text[0].islower() or text[0] == "•" or text.endswith((".", ",", ";"))
    return is_short and not is_prose and not run[0].angle and not run[0].is_row and _has_words(text)


def _mark(lines: list[Line], level: int) -> None:
    lines[0].starts_heading = True
    for line in lines:
        line.heading_level = level


def _has_words(text: str) -> bool:
    return sum(map(str.isalpha, text)) >= 2


def _letters(text: str) -> str:
    """Outlines and pages differ in section numbers, spacing and case."""
    return re.sub(r"\W", "", _SECTION_NUMBER.sub("", text)).casefold()
