"""Markdown, kept as written, with its headings and front matter."""

import re
from itertools import accumulate, pairwise
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from ingest.readers.content import decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document
from ingest.tables.dates import parse_date
from rag.documents import Document, Heading

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,20000}?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# Inline markup is most of the parsing time, and only the headings need it.
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_INLINE = MarkdownIt("commonmark")


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    return Reading([markdown_document(path, text, options, file_type="md")], notes)


def markdown_document(path: Path, text: str, options: ReadOptions, file_type: str) -> Document:
    metadata, body_start = _front_matter(text)
    headings = _headings(text, body_start)
    first_top_heading = next((heading.text for heading in headings if heading.level == 1), "")
    return whole_file_document(
        path,
        text,
        file_type=file_type,
        title=metadata.get("title") or first_top_heading,
        author=metadata.get("author") or metadata.get("authors", ""),
        date=parse_date(metadata.get("date", ""), options.date_order) or "",
        headings=headings,
    )


def _front_matter(text: str) -> tuple[dict[str, str], int]:
    """The YAML block's text values, and the offset at which the body starts."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, 0
    try:
        block = yaml.load(match[1], yaml.BaseLoader)  # builds only strings, lists and dicts
    except (yaml.YAMLError, RecursionError):
        return {}, match.end()
    if not isinstance(block, dict):  # two rules with prose between them
        return {}, 0
    metadata = {}
    for key, value in block.items():
        parts = value if isinstance(value, list) else [value]
        metadata[key.lower()] = ", ".join(part for part in parts if isinstance(part, str))
    return metadata, match.end()


def _headings(text: str, body_start: int) -> tuple[Heading, ...]:
    body = text[body_start:]
    line_starts = list(accumulate((len(line) + 1 for line in body.split("\n")), initial=body_start))
    headings = [
        Heading(line_starts[opening.map[0]], int(opening.tag[1]), _plain_text(inline.content))
        for opening, inline in pairwise(_BLOCKS.parse(body))
        if opening.type == "heading_open" and opening.map and opening.level == 0
    ]
    return tuple(heading for heading in headings if heading.text)


def _plain_text(markup: str) -> str:
    words = [
        " " if token.type.endswith("break") else token.content
        for token in _INLINE.parseInline(markup)[0].children or []
        if token.type not in ("html_inline", "image")
    ]
    return " ".join("".join(words).split())
