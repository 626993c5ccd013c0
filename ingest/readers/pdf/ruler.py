"""Where a page's characters stand, measured as if their line were upright."""

import ctypes
import math
import re
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx|[-.]bd?\b", re.IGNORECASE)


class Direction(NamedTuple):
    cos: float
    sin: float
    angle: int  # in degrees


class Ruler:
    """Answers for offsets in the page's text. Each answer is a slow foreign call: ask for few."""

    def __init__(self, text_page: pdfium.PdfTextPage, box: tuple[float, ...]) -> None:
        self.text: str = text_page.get_text_range(errors="replace")
        self._handle = text_page.raw
        self._box = box
        self._has_pairs = len(self.text.encode("utf-16-le")) != 2 * len(self.text)
        self._is_one_to_one = not self._has_pairs and text_page.count_chars() == len(self.text)
        self._rectangle = pdfium_c.FS_RECTF()
        self._font_name = ctypes.create_string_buffer(128)
        self._bold_fonts: dict[bytes, bool] = {}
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
        return max(round(abs(size), 1), 1), Direction(cos, sin, round(math.degrees(angle)) % 360)

    def is_bold(self, offset: int) -> bool:
        buffer = self._font_name
        length = pdfium_c.FPDFText_GetFontInfo(self._handle, self._index(offset), buffer, 128, None)
        name = buffer.value if 0 < length <= 128 else b""
        if name not in self._bold_fonts:
            self._bold_fonts[name] = bool(_BOLD_FONT.search(name))
        return self._bold_fonts[name]

    def origin(self, offset: int, direction: Direction) -> tuple[float, float]:
        """How far along the line a character starts, and its baseline."""
        pdfium_c.FPDFText_GetCharOrigin(self._handle, self._index(offset), self._x, self._y)
        x, y, (cos, sin, _) = self._x.value, self._y.value, direction
        return x * cos + y * sin, y * cos - x * sin

    def extent(self, start: int, end: int, direction: Direction) -> tuple[float, float]:
        """How far along the line a word starts and ends."""
        box, (cos, sin, _) = self._rectangle, direction
        pdfium_c.FPDFText_GetLooseCharBox(self._handle, self._index(end - 1), box)
        x, y = box.right if cos > 0 else box.left, box.top if sin > 0 else box.bottom
        return self.origin(start, direction)[0], x * cos + y * sin

    def height_on_page(self, baseline: float, direction: Direction) -> float:
        (x0, y0, x1, y1), (cos, sin, _) = self._box, direction
        bottom, top = sorted((y0 * cos - x0 * sin, y1 * cos - x1 * sin))
        return (baseline - bottom) / (top - bottom or 1)

    def _index(self, offset: int) -> int:
        if self._is_one_to_one:
            return offset
        if self._has_pairs:  # PDFium counts UTF-16 units
            offset = len(self.text[:offset].encode("utf-16-le")) // 2
        return pdfium_c.FPDFText_GetCharIndexFromTextIndex(self._handle, offset)
