"""OpenDocument texts and presentations, by way of HTML."""

from html import escape
from pathlib import Path

from ingest.readers.archive import (
    Element,
    attribute,
    local_name,
    open_archive,
    parse_xml,
    stated_details,
)
from ingest.readers.markup import parse_html, write_html
from ingest.readers.prose import Prose
from ingest.readers.reading import Reading, ReadOptions

_TAGS = {
    "p": "p",
    "list": "ul",
    "list-item": "li",
    "table": "table",
    "table-header-rows": "thead",
    "table-row": "tr",
    "text-box": "div",
}
_SPACES = {"s": " ", "tab": " ", "line-break": "<br>"}
_LEFT_OUT = {"tracked-changes", "annotation", "covered-table-cell", "binary-data", "forms"}
_LEFT_OUT |= {"table-of-content-source", "index-title-template", "desc"}
_RUNNING_TEXT = {"header", "footer", "date-time", "page-number"}
_MAX_REPEATS = 100


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    with open_archive(content) as archive:
        root = parse_xml(archive.read("content.xml"))
        details = stated_details(archive, "meta.xml")
    prose = Prose()
    for text in root.iterfind("{*}body/{*}text"):
        _write(text, prose)
    for slide in root.iterfind("{*}body/{*}presentation/{*}page"):
        prose.page()
        _write(slide, prose)
    return Reading([prose.document(path, details)], [])


def _write(element: Element, prose: Prose) -> None:
    footnotes: list[str] = []
    markup = _inner_html(element, footnotes)
    if footnotes:
        markup += "<h1>Footnotes</h1>" + "".join(footnotes)
    write_html(parse_html(markup).body, prose)


def _inner_html(element: Element, footnotes: list[str]) -> str:
    children = (_html(child, footnotes) + escape(child.tail or "") for child in element)
    return escape(element.text or "") + "".join(children)


def _html(element: Element, footnotes: list[str]) -> str:
    name, role = local_name(element), attribute(element, "class")
    if name in _SPACES or name in _LEFT_OUT or role in _RUNNING_TEXT:
        return _SPACES.get(name, "")
    if name == "note":
        mark = escape(f"[{element.findtext('{*}note-citation', '')}]")
        paragraphs = [_inner_html(part, footnotes) for part in element.iterfind("{*}note-body/*")]
        footnotes.append(f"<p>{mark} {' '.join(paragraphs)}</p>")
        return mark
    inner = _inner_html(element, footnotes)
    if name == "h" or role == "title":
        level = escape(attribute(element, "outline-level", "1"))
        return f'<h1 aria-level="{level}">{inner}</h1>'
    if name == "table-cell":
        return _cell(element, inner)
    if name == "table-of-content":
        return f'<div role="doc-toc">{inner}</div>'
    if name == "notes" and "".join(element.itertext()).strip():
        return f"<p>Speaker notes:</p>{inner}"
    return f"<{_TAGS[name]}>{inner}</{_TAGS[name]}>" if name in _TAGS else inner


def _cell(cell: Element, inner: str) -> str:
    columns, rows, repeats = (
        int(attribute(cell, f"number-{kind}", "1"))
        for kind in ("columns-spanned", "rows-spanned", "columns-repeated")
    )
    return f"<td colspan={columns} rowspan={rows}>{inner}</td>" * min(repeats, _MAX_REPEATS)
