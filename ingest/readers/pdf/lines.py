"""A page's lines of text, with where they stand and how large they are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium

from ingest.readers.pdf.ruler import Ruler

# PDFium puts U+FFFE in place of a hyphen and the line end after it.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?(?: *\ufffe)?")
_WORD = re.compile(r"\S+")
_LINE_STEP = 0.75  # of the font size; superscripts rise less
_ODD_CHARACTER = re.compile(r"[\x00-\x1f\xa0\ufb00-\ufb06\uf000-\uf0ff\ufffe\uffff]")


@dataclass(slots=True)
class Line:
    """Positions are in points, measured as if the line were upright."""

    text: str
    left: float
    right: float
    baseline: float  # grows towards the top of the page
    size: float
    height_on_page: float  # 0 at the bottom edge, 1 at the top
    is_upright: bool
    has_cells: bool = False  # joined from pieces that stand apart
    heading_level: int = 0
    starts_heading: bool = False


def read_lines(page: pdfium.PdfPage) -> list[Line]:
    lines: list[Line] = []
    with closing(page.get_textpage()) as text_page:
        ruler = Ruler(text_page, page.get_bbox())
        for match in _LINE.finditer(ruler.text):
            for line in _split_and_measure(ruler, match.start(), match.end()):
                if lines and _continues(lines[-1], line):
                    _extend(lines[-1], line)
                else:
                    lines.append(line)
    return _rows_by_position(lines) if _is_scattered_table(lines) else lines


def body_size(pages: Iterable[list[Line]]) -> float:
    """The size in which most of the text is set."""
    characters: Counter[float] = Counter()
    for page in pages:
        for line in page:
            characters[line.size] += len(line.text)
    return characters.most_common(1)[0][0]


def _split_and_measure(ruler: Ruler, start: int, end: int) -> Iterator[Line]:
    """PDFium runs some lines together, such as a footnote and the line above it."""
    size, direction = ruler.font(_middle(ruler.text, start, end))
    baseline = ruler.origin(start, direction)[1]
    if abs(ruler.origin(end - 1, direction)[1] - baseline) > _LINE_STEP * size:
        for word in _WORD.finditer(ruler.text, start, end):
            word_baseline = ruler.origin(word.end() - 1, direction)[1]
            if word.start() > start and abs(word_baseline - baseline) > _LINE_STEP * size:
                yield from _measure(ruler, start, word.start())
                start, baseline = word.start(), word_baseline
    yield from _measure(ruler, start, end)


def _measure(ruler: Ruler, start: int, end: int) -> Iterator[Line]:
    written = ruler.text[start:end].rstrip()
    if text := _ODD_CHARACTER.sub(_ordinary, written).strip():
        end = start + len(written)
        middle = _middle(ruler.text, start, end)
        size, direction = ruler.font(middle)
        left = ruler.origin(start, direction)[0]
        right = ruler.origin(end - 1, direction)[0] + size / 2
        baseline = ruler.origin(middle, direction)[1]
        height = ruler.height_on_page(baseline, direction)
        yield Line(text, left, right, baseline, size, height, is_upright=direction.cos > 0.99)


def _middle(text: str, start: int, end: int) -> int:
    """A character that shows the line's font; the ends are often footnote marks."""
    middle = (start + end) // 2
    while middle < end - 1 and text[middle].isspace():  # spaces may have no font
        middle += 1
    return middle


def _ordinary(match: re.Match[str]) -> str:
    character = match[0]
    if character in "\ufffe\x02":
        return "-"
    if "\uf000" <= character <= "\uf0ff":  # symbol fonts, which documents use for bullets
        return "•" if match.start() == 0 else character
    return unicodedata.normalize("NFKC", character) if "\ufb00" <= character <= "\ufb06" else " "


def _continues(line: Line, piece: Line) -> bool:
    """PDFium also ends a line at a superscript or a subscript."""
    size = max(line.size, piece.size)
    return abs(line.baseline - piece.baseline) < size / 2 and piece.left > line.right - size


def _extend(line: Line, piece: Line) -> None:
    if len(piece.text) > len(line.text):
        line.size, line.baseline = piece.size, piece.baseline
    line.text += ("" if piece.text[0] in ",.;:)" else " ") + piece.text
    line.has_cells |= piece.left - line.right > 2 * line.size
    line.right = piece.right


def _is_scattered_table(lines: list[Line]) -> bool:
    """Whether a page without prose was drawn in no reading order, as spreadsheets do."""
    steps_up = sum(after.baseline > line.baseline + line.size for line, after in pairwise(lines))
    mid_sentence = sum(line.text[0].islower() for line in lines)
    return steps_up >= max(4, len(lines) / 6) and mid_sentence <= len(lines) / 20


def _rows_by_position(lines: list[Line]) -> list[Line]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.baseline):
        if rows and rows[-1][0].baseline - line.baseline < line.size / 3:
            rows[-1].append(line)
        else:
            rows.append([line])
    for row in rows:
        row.sort(key=lambda line: line.left)
        for piece in row[1:]:
            _extend(row[0], piece)
            row[0].has_cells = True
    return [row[0] for row in rows]
