"""Gathers a file's paragraphs, headings, tables and pages into one document."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ingest.readers.content import clean
from ingest.readers.whole_file import one_line, whole_file_document
from ingest.tables.lines import table_lines
from rag.documents import Document, Heading
from rag.errors import SourceError

CONTENTS = re.compile(r"(table of )?contents:?", re.IGNORECASE)

_CONTENTS_LEVEL = 9  # the deepest, so that whatever heading comes next ends the section
_LONGEST_CONTENTS_ENTRY = 200
_LONGEST_HEADING = 300
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\ufeff"))
_PLACEHOLDER_TITLE = re.compile(
    r"(untitled|no title|title|document|(powerpoint )?presentation|slide|folie|normal)[\s\d]*"
    r"|untitled document|microsoft word - .*|.*\.(docx?|pptx?|od[tp]|rtf|html?)|\W*",
    re.IGNORECASE,
)


class Details(NamedTuple):
    """What a file states about itself."""

    title: str = ""
    author: str = ""
    date: str = ""


def tidy(text: str) -> str:
    """Text without invisible characters, empty lines or runs of spaces."""
    lines = clean(text).translate(_INVISIBLE).replace("\v", "\n").split("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


class Prose:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
        self._page_starts: list[int] = []
        self._is_in_list = False

    @property
    def text(self) -> str:
        return "".join(self._pieces).rstrip("\n")

    @property
    def is_in_contents(self) -> bool:
        return bool(self._headings) and bool(CONTENTS.fullmatch(self._headings[-1].text))

    def paragraph(self, text: str) -> None:
        text = tidy(text)
        if self.is_in_contents and max(map(len, text.split("\n"))) > _LONGEST_CONTENTS_ENTRY:
            self.end_section(_CONTENTS_LEVEL)
        self.verbatim(text)

    def list_item(self, text: str) -> None:
        if text := tidy(text):
            self._add(f"{text}\n")
            self._is_in_list = True

    def verbatim(self, text: str, headings: Sequence[Heading] = ()) -> None:
        """Add text as it is, with any headings whose offsets count from its start."""
        if text.strip():
            start = self._next_block()
            self._headings += [inner._replace(offset=start + inner.offset) for inner in headings]
            self._add(clean(text).rstrip() + "\n\n")

    def heading(self, level: int, text: str) -> None:
        text = one_line(tidy(text))
        if len(text) > _LONGEST_HEADING:  # body text in a heading's style
            self.paragraph(text)
        elif text:
            level = _CONTENTS_LEVEL if CONTENTS.fullmatch(text) else level
            self._mark(level, text)
            self.verbatim(text)

    def end_section(self, level: int = 1) -> None:
        """What follows is no longer under the last heading: marked by a heading with no text."""
        if self._headings and self._headings[-1].text:
            self._mark(level, "")

    def end_contents(self) -> None:
        if self.is_in_contents:
            self.end_section(_CONTENTS_LEVEL)

    def table(self, rows: Sequence[Sequence[str]], marked_headers: int = 0) -> None:
        self.verbatim("\n".join(table_lines(rows, marked_headers)))

    def page(self) -> None:
        self._page_starts.append(self._next_block())
        self.end_section()

    def document(self, path: Path, details: Details) -> Document:
        text = self.text
        if not text:
            raise SourceError("empty (it holds no text)")
        headings = tuple(heading for heading in self._headings if heading.offset < len(text))
        title = one_line(details.title)
        if _PLACEHOLDER_TITLE.fullmatch(title):
            opens_with_title = headings and headings[0].offset == 0 and headings[0].level == 1
            title = headings[0].text if opens_with_title else ""
        return whole_file_document(
            path,
            text,
            title=title,
            author=details.author,
            date=details.date,
            page_starts=tuple(min(start, len(text)) for start in self._page_starts),
            headings=headings,
        )

    def _mark(self, level: int, text: str) -> None:
        start = self._next_block()
        if self._headings and self._headings[-1].offset == start:
            level = min(level, self._headings.pop().level)
        self._headings.append(Heading(start, level, text))

    def _next_block(self) -> int:
        if self._is_in_list:
            self._add("\n")
            self._is_in_list = False
        return self._length

    def _add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._length += len(piece)
