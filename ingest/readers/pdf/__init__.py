"""PDF files that have a text layer."""

import re
import threading
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ingest.readers.pdf.headings import OutlineEntry, choose_title, mark_headings, read_outline
from ingest.readers.pdf.lines import Line, read_lines
from ingest.readers.pdf.margins import drop_running_lines
from ingest.readers.pdf.paragraphs import lay_out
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
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    with _PDFIUM_LOCK:
        pages, damaged, metadata, outline = _extract(content)
    if len(damaged) == len(pages):
        raise SourceError("damaged (no page can be read)")
    if not any(pages):
        raise SourceError("no text layer (a scan); run it through an OCR program first")

    notes = [f"Skipped damaged {list_numbers('page', damaged)}."] if damaged else []
    blank = [number for number, page in enumerate(pages, 1) if not page and number not in damaged]
    if blank:
        notes.append(f"No text layer on {list_numbers('page', blank)} (blank or scanned).")

    title = choose_title(metadata["Title"], pages)
    pages = drop_running_lines(pages)
    mark_headings(pages, outline)
    text, page_starts, headings = lay_out(pages)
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


def _extract(
    content: bytes,
) -> tuple[list[list[Line]], list[int], dict[str, str], list[OutlineEntry]]:
    """Each page's lines, the numbers of the damaged pages, the metadata and the outline."""
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        raise SourceError(_REASONS.get(error.err_code, "damaged, or not a PDF")) from error
    # Everything is closed here, under the lock, and not later by the garbage collector.
    with closing(pdf):
        if len(pdf) > MAX_PAGES:
            raise SourceError(f"over the limit of {MAX_PAGES:,} pages; split the file")
        pages, damaged = [], []
        for index in range(len(pdf)):
            try:
                with closing(pdf[index]) as page:
                    pages.append(read_lines(page))
            except pdfium.PdfiumError:
                pages.append([])
                damaged.append(index + 1)
        metadata = {key: _metadata(pdf, key) for key in ("Title", "Author", "CreationDate")}
        return pages, damaged, metadata, read_outline(pdf)


def _metadata(pdf: pdfium.PdfDocument, key: str) -> str:
    try:
        return pdf.get_metadata_value(key)
    except UnicodeError:
        return ""
