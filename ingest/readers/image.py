"""Pictures of text: scans, photographs and screenshots."""

import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ingest.readers.ocr import recognise_lines
from ingest.readers.pdf.layout import compose
from ingest.readers.pdf.scans import MAX_SCANNED_PAGES, OCR_CAUTION, TOO_MANY_SCANS
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document
from rag.errors import SourceError

MAX_PIXELS = 150_000_000

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 1_000_000} million pixels; scale it down"


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    try:
        # Pillow warns of odd metadata, and of sizes that are within the limit.
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(BytesIO(content), formats=_FORMATS)
        # The frames of other formats are animations and previews.
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        if count > MAX_SCANNED_PAGES:
            raise SourceError(TOO_MANY_SCANS)
        pages = [recognise_lines(_page(picture, index)) for index in range(count)]
    except Image.DecompressionBombError as error:
        raise SourceError(_TOO_LARGE) from error
    except (OSError, SyntaxError) as error:
        raise SourceError("damaged, or not a picture") from error
    if not any(pages):
        raise SourceError("no text found in the picture, or none in a script that OCR knows")

    text, page_starts, headings = compose(pages, outline=[])
    document = whole_file_document(
        path, text, page_starts=page_starts if count > 1 else (), headings=headings
    )
    return Reading([document], [f"Read by OCR. {OCR_CAUTION}"])


def _page(picture: Image.Image, index: int) -> Image.Image:
    """A page in RGB, as a viewer would show it."""
    picture.seek(index)
    if picture.width * picture.height > MAX_PIXELS:
        raise SourceError(_TOO_LARGE)
    with warnings.catch_warnings(action="ignore"):
        page = ImageOps.exif_transpose(picture)
    if page.mode.startswith(("I", "F")):  # Pillow would clip 16-bit greys, not scale them
        greys = np.asarray(page, dtype=np.float32)
        page = Image.fromarray((greys * (255 / max(greys.max(), 1))).astype(np.uint8))
    if not page.has_transparency_data:
        return page.convert("RGB")
    page = page.convert("RGBA")
    ink = np.asarray(page.convert("L"))[np.asarray(page.getchannel("A")) > 0]
    paper = Image.new("RGB", page.size, "black" if ink.size and ink.min() > 200 else "white")
    paper.paste(page, mask=page)
    return paper
