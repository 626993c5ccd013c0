"""Where a page's characters stand, measured as if their line were upright."""

import ctypes
import math
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c


class Direction(NamedTuple):
    cos: float
    sin: float


class Ruler:
    """Answers for offsets in the page's text. Each answer is a slow foreign call: ask for few."""

    def __init__(self, text_page: pdfium.PdfTextPage, box: tuple[float, ...]) -> None:
        self.text: str = text_page.get_text_range(errors="replace")
        self._handle = text_page.raw
        self._box = box
        self._has_pairs = len(self.text.encode("utf-16-le")) != 2 * len(self.text)
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._matrix = pdfium_c.FS_MATRIX()

    def font(self, offset: int) -> tuple[float, Direction]:
        """A character's size in points, and the direction in which its line runs."""
        index, matrix = self._index(offset), self._matrix
        pdfium_c.FPDFText_GetMatrix(self._handle, index, matrix)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(angle), math.sin(angle)
        size = pdfium_c.FPDFText_GetFontSize(self._handle, index) * (
            matrix.d * cos - matrix.c * sin
        )
        return max(round(abs(size), 1), 1), Direction(cos, sin)

    def origin(self, offset: int, direction: Direction) -> tuple[float, float]:
        """How far along the line a character starts, and its baseline."""
        pdfium_c.FPDFText_GetCharOrigin(self._handle, self._index(offset), self._x, self._y)
        x, y, (cos, sin) = self._x.value, self._y.value, direction
        return x * cos + y * sin, y * cos - x * sin

    def height_on_page(self, baseline: float, direction: Direction) -> float:
        (x0, y0, x1, y1), (cos, sin) = self._box, direction
        bottom, top = sorted((y0 * cos - x0 * sin, y1 * cos - x1 * sin))
        return (baseline - bottom) / (top - bottom or 1)

    def _index(self, offset: int) -> int:
        if self._has_pairs:  # PDFium counts UTF-16 units
            offset = len(self.text[:offset].encode("utf-16-le")) // 2
        return pdfium_c.FPDFText_GetCharIndexFromTextIndex(self._handle, offset)
