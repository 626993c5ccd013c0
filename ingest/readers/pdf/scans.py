"""Which pages of a PDF need OCR, and their pictures."""

import math

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import Image

from ingest.readers.pdf.lines import Line, count_characters

MAX_SCANNED_PAGES = 1_000
TOO_MANY_SCANS = f"over the limit of {MAX_SCANNED_PAGES:,} scanned pages; split the file"
OCR_CAUTION = "Check names and figures against the original."

_CENTRAL_STAMP, _SHORT_STAMP, _LONG_STAMP = 60, 200, 600  # characters
_PAGE_PIXELS = 5_000_000  # about 225 dots an inch
_MAX_SCALE = 300 / 72  # pixels a point
_GLANCE_PIXELS = 20_000
_PAPER_SHARE = 0.5
_PAPER_SHADES = 40  # of 256


def is_scan(page: pdfium.PdfPage, lines: list[Line]) -> bool:
    """Whether a page has no text layer, or only a stamp on a picture of paper."""
    if not lines:
        return pdfium_c.FPDFPage_CountObjects(page) > 0
    characters = count_characters(lines)
    if characters > _LONG_STAMP or count_characters(filter(_is_central, lines)) > _CENTRAL_STAMP:
        return False
    share = sum(map(_picture_area, page.get_objects(max_depth=1))) / math.prod(page.get_size())
    # With more text than a short stamp, only a picture of the whole page is taken for a scan.
    return share >= (0.5 if characters <= _SHORT_STAMP else 0.9) and _looks_like_paper(page)


def _is_central(line: Line) -> bool:
    return 0.15 < line.height_on_page < 0.85


def render(page: pdfium.PdfPage, pixels: int = _PAGE_PIXELS) -> Image.Image:
    bitmap = page.render(scale=min(math.sqrt(pixels / math.prod(page.get_size())), _MAX_SCALE))
    try:
        return bitmap.to_pil().convert("RGB")  # a copy, which outlives the bitmap
    finally:
        bitmap.close()


def _picture_area(item: pdfium.PdfObject) -> float:
    """Stamping programs wrap the original page in a form, so one that holds a picture counts."""
    is_picture = item.type == pdfium_c.FPDF_PAGEOBJ_IMAGE or (
        item.type == pdfium_c.FPDF_PAGEOBJ_FORM
        and any(item.page.get_objects([pdfium_c.FPDF_PAGEOBJ_IMAGE], form=item.raw))
    )
    left, bottom, right, top = item.get_bounds() if is_picture else (0, 0, 0, 0)
    return (right - left) * (top - bottom)


def _looks_like_paper(page: pdfium.PdfPage) -> bool:
    """Mostly one light shade, unlike the photograph on a cover or a slide."""
    shades = render(page, _GLANCE_PIXELS).convert("L").histogram()
    commonest = max(sum(shades[start : start + _PAPER_SHADES]) for start in range(128, 256))
    return commonest >= _PAPER_SHARE * sum(shades)
