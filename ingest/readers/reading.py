"""What every reader takes and returns."""

from dataclasses import dataclass
from typing import Literal

from rag.documents import Document

DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class ReadOptions:
    """A user's answers to what a table cannot tell by itself."""

    text_columns: tuple[str, ...] = ()
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class Reading:
    """A file's documents, and short sentences for the user about how it was read."""

    documents: list[Document]
    notes: list[str]
