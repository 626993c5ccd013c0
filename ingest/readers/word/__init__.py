"""Word documents, by way of mammoth's HTML."""

import re
from pathlib import Path

import mammoth
from selectolax.lexbor import LexborHTMLParser

from ingest.readers.archive import open_archive, stated_details
from ingest.readers.markup import is_bold, parse_html, write_html
from ingest.readers.prose import CONTENTS, Prose
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.word.package import prepare

_BOLD_LEVEL = 8  # below the headings that have a style
_LONGEST_BOLD_HEADING = 100
_SENTENCE_OR_CONTENTS_ENTRY = re.compile(r"[.,;!]$|\t\S{1,4}$|\.{4}")
_STYLE_MAP = [
    "p[style-name='Title'] => h1.title:fresh",
    "p[style-name='TOC Heading'] => h1:fresh",
    "p[style-name^='toc '] => div[role='doc-toc'] > p:fresh",
    *(f"p:unordered-list({level}) => ul > li:fresh" for level in range(1, 10)),
    "r[style-name='Strong'] => strong",
]


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    with open_archive(content) as archive:
        package, heading_levels = prepare(archive)
        headings = [
            f"p.{style} => h{min(level, 6)}[aria-level='{level}']:fresh"
            for style, level in heading_levels.items()
        ]
        converted = mammoth.convert_to_html(
            package,
            style_map="\n".join(_STYLE_MAP + headings),
            include_default_style_map=False,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
        )
        details = stated_details(archive)
    page, prose = parse_html(converted.value), Prose()
    _mark_headings(page)
    # The stated title is often a template's, so the one on the page comes first.
    if title := page.css_first("h1.title"):
        details = details._replace(title=title.text(separator=" "))
    write_html(page.body, prose)
    return Reading([prose.document(path, details)], [])


def _mark_headings(page: LexborHTMLParser) -> None:
    """Many writers make a heading with bold type or capitals alone. The footnotes need one too."""
    for paragraph in page.css("body > p"):
        text = paragraph.text().strip()
        is_short = len(text) <= _LONGEST_BOLD_HEADING and any(map(str.isalpha, text))
        is_heading = (
            is_short
            and (is_bold(paragraph) or _is_in_capitals(text))
            and not _SENTENCE_OR_CONTENTS_ENTRY.search(text)
        )
        if is_heading or CONTENTS.fullmatch(text):
            paragraph.inner_html = f"<h6 aria-level={_BOLD_LEVEL}>{paragraph.inner_html}</h6>"
    if notes := page.css_first("body > ol"):  # the style map makes no other numbered list
        notes.inner_html = f"<h1>Footnotes</h1>{notes.inner_html}"


def _is_in_capitals(text: str) -> bool:
    """Two words at least, and no code or labelled value such as "VAT NO: 12"."""
    return text.isupper() and " " in " ".join(text.split()) and not re.search(r": |\d{3}", text)
