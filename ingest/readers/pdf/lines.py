"""A page's lines of text, with where they stand and how large they are."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

# PDFium puts U+FFFE in place of a hyphen and the line end after it.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?[ ]*\ufffe?")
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
    heading_level: int = 0
    starts_heading: bool = False


def read_lines(page: pdfium.PdfPage) -> list[Line]:
    lines: list[Line] = []
    with closing(page.get_textpage()) as text_page:
        text = text_page.get_text_range(errors="replace")
        ruler = _Ruler(text_page, page.get_bbox(), text)
        for match in _LINE.finditer(text):
            words = _ODD_CHARACTER.sub(_ordinary, match[0]).strip()
            if not words:
                continue
            line = ruler.measure(words, match.start(), match.start() + len(match[0].rstrip()) - 1)
            if lines and _continues(lines[-1], line):
                _extend(lines[-1], line)
            else:
                lines.append(line)
    return lines


def body_size(pages: Iterable[list[Line]]) -> float:
    """The size in which most of the text is set."""
    characters: Counter[float] = Counter()
    for page in pages:
        for line in page:
            characters[line.size] += len(line.text)
    return characters.most_common(1)[0][0]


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
    line.right = piece.right


class _Ruler:
    """Measures a line by three of its characters; asking about each one is many times slower."""

    def __init__(self, text_page: pdfium.PdfTextPage, box: tuple[float, ...], text: str) -> None:
        self._handle = text_page.raw
        self._box = box
        self._text = text
        self._has_pairs = len(text.encode("utf-16-le")) != 2 * len(text)
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._matrix = pdfium_c.FS_MATRIX()

    def measure(self, words: str, first: int, last: int) -> Line:
        middle = (first + last) // 2
        while middle < last and self._text[middle].isspace():  # spaces may have no font
            middle += 1
        index, matrix = self._index(middle), self._matrix
        pdfium_c.FPDFText_GetMatrix(self._handle, index, matrix)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(angle), math.sin(angle)
        scale = abs(matrix.d * cos - matrix.c * sin)
        size = max(round(abs(pdfium_c.FPDFText_GetFontSize(self._handle, index)) * scale, 1), 1)

        left = self._origin(self._index(first), cos, sin)[0]
        right = self._origin(self._index(last), cos, sin)[0] + size / 2
        baseline = self._origin(index, cos, sin)[1]
        x0, y0, x1, y1 = self._box
        bottom, top = sorted((y0 * cos - x0 * sin, y1 * cos - x1 * sin))
        height = (baseline - bottom) / (top - bottom or 1)
        return Line(words, left, right, baseline, size, height, is_upright=cos > 0.99)

    def _index(self, offset: int) -> int:
        if self._has_pairs:  # PDFium counts UTF-16 units
            offset = len(self._text[:offset].encode("utf-16-le")) // 2
        return pdfium_c.FPDFText_GetCharIndexFromTextIndex(self._handle, offset)

    def _origin(self, index: int, cos: float, sin: float) -> tuple[float, float]:
        pdfium_c.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        x, y = self._x.value, self._y.value
        return x * cos + y * sin, y * cos - x * sin
