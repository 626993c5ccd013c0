"""PDF text, page by page."""

import threading
from itertools import accumulate
from pathlib import Path

import pypdfium2 as pdfium

from ingest.readers.content import clean
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document

_PDFIUM_LOCK = threading.Lock()


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    with _PDFIUM_LOCK, pdfium.PdfDocument(content) as pdf:
        pages = [clean(page.get_textpage().get_text_range()).replace("\ufffe", "") for page in pdf]
    starts = tuple(accumulate((len(page) + 2 for page in pages[:-1]), initial=0))
    return Reading([whole_file_document(path, "\n\n".join(pages), page_starts=starts)], [])
