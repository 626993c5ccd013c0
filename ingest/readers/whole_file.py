"""The one document of a file that is not a table."""

import re
from pathlib import Path

from ingest.readers.content import clean, format_suffix, unpacked_name
from rag.documents import Document, Fields, Heading


def title_from_name(path: Path) -> str:
    stem = clean(unpacked_name(path).stem)
    # A hyphen between digits belongs to a date or an identifier.
    return " ".join(re.sub(r"_|(?<!\d)[-.]|[-.](?!\d)", " ", stem).split()) or stem


def whole_file_document(
    path: Path,
    text: str,
    *,
    file_type: str = "",
    title: str = "",
    author: str = "",
    date: str = "",
    page_starts: tuple[int, ...] = (),
    headings: tuple[Heading, ...] = (),
) -> Document:
    title = one_line(title) or title_from_name(path)
    fields: Fields = {
        "name": clean(path.name),
        "type": file_type or format_suffix(path).removeprefix(".") or "txt",
        "folder": clean(path.absolute().parent.name),
        "title": title,
    }
    if author := one_line(author):
        fields["author"] = author
    if date:
        fields["date"] = date
    return Document(str(path), str(path), text, title, fields, page_starts, headings)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())
