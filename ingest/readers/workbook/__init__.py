"""Excel and OpenDocument workbooks: a document for each row of a table, and for other text."""

from dataclasses import replace
from pathlib import Path

from ingest.readers import delimited, web
from ingest.readers.archive import OLD_OFFICE_MAGIC
from ingest.readers.content import format_suffix
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import title_from_name
from ingest.readers.workbook.cells import Sheet, read_sheets
from ingest.tables.documents import join_titles, read_table
from ingest.tables.forms import Passage
from ingest.tables.grid import table_under_header
from ingest.tables.sheet import SheetTable, split_sheet
from rag.documents import Document
from rag.errors import SourceError


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    if format_suffix(path) == ".xls" and not content.startswith((OLD_OFFICE_MAGIC, b"PK")):
        # Many programs export a web page or tab-separated text under this name.
        is_markup = content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
        return (web if is_markup else delimited).read(path, content, options)
    documents: list[Document] = []
    places: list[str] = []
    notes: list[str] = []
    for sheet in read_sheets(content):
        for row, document in _sheet_documents(path, sheet, options):
            places.append(f"{sheet.name}!{row}")
            documents.append(_placed(document, sheet.name, row))
        notes += [f'Sheet "{sheet.name}": {note}' for note in dict.fromkeys(sheet.notes)]
    if not documents:
        raise SourceError("empty")
    ids = [document.document_id or place for document, place in zip(documents, places, strict=True)]
    if len(set(ids)) < len(ids):  # each table counts its rows from 1
        ids = places
    pairs = zip(documents, ids, strict=True)
    return Reading([replace(document, document_id=name) for document, name in pairs], notes)


def _sheet_documents(path: Path, sheet: Sheet, options: ReadOptions) -> list[tuple[int, Document]]:
    """Each document with its row number. Those that are not rows of a table have no id yet."""
    pieces = list(split_sheet(sheet.rows))
    if sheet.remarks:
        below = sheet.rows[-1].line + 1 if sheet.rows else 1
        pieces.append(Passage(below, "\n".join(sheet.remarks), "Comments and text boxes"))
    found = []
    for piece in pieces:
        caption = join_titles(sheet.name, piece.caption)
        if isinstance(piece, Passage):
            title = join_titles(title_from_name(path), caption)
            found.append((piece.row, Document(str(path), "", piece.text, title)))
        else:
            found += _rows(path, piece, caption, options, sheet.notes)
    return found


def _rows(
    path: Path, found: SheetTable, caption: str, options: ReadOptions, notes: list[str]
) -> list[tuple[int, Document]]:
    table = table_under_header(found.header.names, found.body, notes, found.header.labels)
    table.line_noun = "row"
    rows = zip(table.lines, read_table(path, table, options, caption).documents, strict=True)
    return [
        (line, replace(row, title=join_titles(row.title, found.sections.get(line, ""))))
        for line, row in rows
    ]


def _placed(document: Document, sheet: str, row: int) -> Document:
    for name, value in (("sheet", sheet), ("row", row)):
        document.fields[f"concord_{name}" if name in document.fields else name] = value
    return document
