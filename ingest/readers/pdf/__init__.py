"""PDF files: the text layer where there is one, and OCR where there is none."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ingest.readers.pdf.headings import OutlineEntry, choose_title, read_outline
from ingest.readers.pdf.layout import compose
from ingest.readers.pdf.lines import Line, count_characters
from ingest.readers.pdf.scans import MAX_SCANNED_PAGES, OCR_CAUTION, TOO_MANY_SCANS, is_scan, render
from ingest.readers.pdf.text_layer import read_lines
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document
from ingest.tables.dates import parse_date
from ingest.tables.table import list_numbers
from rag.errors import SourceError

MAX_PAGES = 20_000

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents
_REASONS = {
    pdfium_c.FPDF_ERR_PASSWORD: "needs a password",
    pdfium_c.FPDF_ERR_SECURITY: "encrypted in an unsupported way",
}
_WORTHWHILE = 1.2  # times the text that the page already has
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")


@dataclass
class _Contents:
    """Page numbers start at 1."""

    metadata: dict[str, str]
    outline: list[OutlineEntry]
    pages: list[list[Line]] = field(default_factory=list)
    damaged: list[int] = field(default_factory=list)
    scans: list[int] = field(default_factory=list)


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    with _opened(content) as pdf:
        with _PDFIUM_LOCK:
            contents = _extract(pdf)
        notes = _read_scans(pdf, contents)
    pages, damaged, metadata = contents.pages, contents.damaged, contents.metadata
    if len(damaged) == len(pages):
        raise SourceError("damaged (no page can be read)")
    if not any(pages):
        raise SourceError("no text found on any page")
    if damaged:
        notes.append(f"Skipped damaged {list_numbers('page', damaged)}.")
    blank = [number for number, page in enumerate(pages, 1) if not page and number not in damaged]
    if blank:
        notes.append(f"No text found on {list_numbers('page', blank)}.")

    text, page_starts, headings = compose(pages, contents.outline)
    title = choose_title(metadata["Title"], pages)
    created = _DATE.match(metadata["CreationDate"])
    document = whole_file_document(
        path,
        text,
        title=title,
        author=metadata["Author"],
        date=(created and parse_date("-".join(created.groups()), None)) or "",
        page_starts=page_starts,
        headings=headings,
    )
    return Reading([document], notes)


@contextmanager
def _opened(content: bytes) -> Iterator[pdfium.PdfDocument]:
    """Everything is closed under the lock, and not later by the garbage collector."""
    try:
        with _PDFIUM_LOCK:
            pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        raise SourceError(_REASONS.get(error.err_code, "damaged, or not a PDF")) from error
    try:
        yield pdf
    finally:
        with _PDFIUM_LOCK:
            pdf.close()


def _extract(pdf: pdfium.PdfDocument) -> _Contents:
    if len(pdf) > MAX_PAGES:
        raise SourceError(f"over the limit of {MAX_PAGES:,} pages; split the file")
    metadata = {key: _metadata(pdf, key) for key in ("Title", "Author", "CreationDate")}
    contents = _Contents(metadata, read_outline(pdf))
    for number in range(1, len(pdf) + 1):
        lines = []
        try:
            with closing(pdf[number - 1]) as page:
                lines = read_lines(page)
                if is_scan(page, lines):
                    contents.scans.append(number)
        except pdfium.PdfiumError:
            contents.damaged.append(number)
        contents.pages.append(lines)
    return contents


def _read_scans(pdf: pdfium.PdfDocument, contents: _Contents) -> list[str]:
    """Fill in the scanned pages, and return the notes for the user."""
    if not contents.scans:
        return []
    if len(contents.scans) > MAX_SCANNED_PAGES:
        raise SourceError(TOO_MANY_SCANS)
    from ingest.readers.ocr import recognise_lines  # slow to import, and most files never need it

    recognised = []
    for number in contents.scans:
        with _PDFIUM_LOCK, closing(pdf[number - 1]) as page:
            picture = render(page)
        lines = recognise_lines(picture)
        # The picture shows any stamp too, and the text layer has that without mistakes.
        if count_characters(lines) > _WORTHWHILE * count_characters(contents.pages[number - 1]):
            contents.pages[number - 1] = lines
            recognised.append(number)
    return [f"Read {list_numbers('page', recognised)} by OCR. {OCR_CAUTION}"] if recognised else []


def _metadata(pdf: pdfium.PdfDocument, key: str) -> str:
    try:
        return pdf.get_metadata_value(key)
    except UnicodeError:
        return ""
