"""What a library holds: documents, their chunks, and the hits that a search returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Scalar = str | int | float | bool
# Dates and times are ISO 8601 strings. A missing value is None.
Fields = dict[str, Scalar | list[Scalar] | None]


class Heading(NamedTuple):
    offset: int  # where the heading's line starts in the document's text
    level: int  # 1 is the outermost
    text: str


@dataclass(frozen=True)
class Document:
    """A whole file, or one row or record of a table."""

    source: str
    document_id: str
    text: str
    title: str = ""
    fields: Fields = field(default_factory=dict)
    page_starts: tuple[int, ...] = ()  # the offset in `text` of each page, empty ones included
    headings: tuple[Heading, ...] = ()


@dataclass(frozen=True)
class Chunk:
    """A span of a document's text, indexed together with its `context`."""

    start: int
    end: int
    page: int | None
    context: str  # the title and the headings above the span
    lasting_context: str  # without the file's name, so that a renamed file keeps its vectors
    is_listing: bool  # part of a reference list or a table of contents


@dataclass(frozen=True)
class Hit:
    """A chunk that matches a query."""

    text: str
    score: float
    source: str
    page: int | None
    document_id: str
    fields: Fields
    context: str
    start: int
    end: int


@dataclass(frozen=True)
class Skipped:
    """A file that was not read."""

    source: str
    reason: str


def page_of(metadata: Mapping[str, Any]) -> int | None:
    """The 1-based page in a LangChain Document's metadata."""
    page = metadata.get("page", metadata.get("page_number"))
    if type(page) is not int or not 0 <= page < 100_000:
        return None
    # LangChain's PDF loaders, which also give the number of pages, count from 0.
    return page + 1 if "total_pages" in metadata and "page" in metadata else max(page, 1)
