"""HTML elements to running text. Word, OpenDocument, EPUB and mail all come through here."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from ingest.readers.prose import Prose, tidy
from ingest.tables.spans import WideCell, lay_out

_MAX_DEPTH = 150  # anything deeper is kept as plain text
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|caption|center|dd|details|div|dl|dt|fieldset|figcaption"
    "|figure|footer|form|header|hr|legend|li|main|nav|ol|p|section|summary|table|td|th|tr|ul"
)
_NEVER_TEXT = "script, style, template, svg, iframe, select, rt, .pagenum, [role=doc-pagebreak]"
_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_SPACE = re.compile(r"\s+")
_PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "↑", "^", "↩"}


def parse_html(markup: str) -> LexborHTMLParser:
    # In HTML, XHTML's <title/> or <script/> would swallow the rest of the page.
    markup = re.sub(r"<(title|script|style|textarea|iframe|a)\b([^<>]*)/>", r"<\1\2></\1>", markup)
    return LexborHTMLParser(markup)


def write_html(root: Node | None, prose: Prose) -> None:
    if root is not None:
        drop_non_text(root)
        _Writer(prose).write(root)


def drop_non_text(root: Node) -> None:
    for node in reversed(root.css(_NEVER_TEXT)):  # the inner ones first
        node.decompose()


class _Writer:
    def __init__(self, prose: Prose, depth: int = 0) -> None:
        self._prose = prose
        self._depth = depth
        self._inline: list[str] = []
        self._marker = ""  # the bullet or number that waits for its item's text

    def write(self, node: Node) -> None:
        self._children(node)
        self._end_block()

    def _end_block(self) -> None:
        text, self._inline = "".join(self._inline), []
        if text.strip() and self._marker:
            self._prose.list_item(f"{self._marker} {text.strip()}")
            self._marker = ""
        elif text.strip():
            self._prose.paragraph(text)

    def _children(self, node: Node) -> None:
        if self._depth > _MAX_DEPTH:
            self._inline.append(node.text(separator=" "))
            return
        self._depth += 1
        number = _count(node, "start") if node.tag == "ol" else 0
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._inline.append(_SPACE.sub(" ", child.text_content or ""))
            elif child.tag == "li":
                self._end_block()
                self._marker = f"{number}." if number else "-"
                number += bool(number)
                self.write(child)
                self._marker = ""
            elif child.is_element_node:
                self._element(child, child.tag or "")
        self._depth -= 1

    def _element(self, node: Node, tag: str) -> None:
        if tag == "br":
            self._inline.append("\n")
        elif tag == "math":
            self._inline.append(node.attributes.get("alttext") or node.text())
        elif tag == "sup" and re.fullmatch(r"[-−]?\d+", node.text()):
            self._inline.append(f"^{node.text()}")  # or 10² would read as 102
        elif tag in _HEADING_LEVELS:
            self._end_block()
            # Word has more levels than HTML, and names them as ARIA does.
            level = _count(node, "aria-level", _HEADING_LEVELS[tag])
            self._prose.heading(level, self._text_of(node))
        elif tag == "pre":
            self._end_block()
            for line_break in node.css("br"):
                line_break.replace_with("\n")
            self._prose.verbatim(node.text().strip("\n"))
        elif tag == "table" and _holds_data(node):
            self._end_block()
            self._table(node)
        elif _BLOCK.fullmatch(tag):
            self._end_block()
            is_contents = node.attributes.get("role") == "doc-toc"
            if is_contents and not self._prose.is_in_contents:
                self._prose.heading(1, "Contents")
            self.write(node)
            if is_contents:
                self._prose.end_contents()
        elif tag != "a" or node.text(strip=True) not in _PERMALINK_SIGNS:
            self._children(node)

    def _text_of(self, node: Node) -> str:
        inner = Prose()
        _Writer(inner, self._depth).write(node)
        return tidy(inner.text)

    def _table(self, table: Node) -> None:
        for caption in _children_named(table, "caption"):
            self._prose.paragraph(self._text_of(caption))
        rows = _rows(table)
        grid = lay_out(
            [
                WideCell(self._text_of(cell), _count(cell, "colspan"), _count(cell, "rowspan"))
                for cell in row
            ]
            for row in rows
        )
        marked = next((index for index, row in enumerate(rows) if not all(map(_is_name, row))), 0)
        self._prose.table(grid, marked)


def _children_named(node: Node, *tags: str) -> Iterator[Node]:
    return (child for child in node.iter() if child.tag in tags)


def _rows(table: Node) -> list[list[Node]]:
    groups = [group for tag in ("thead", "tbody", "tfoot") for group in _children_named(table, tag)]
    rows = (row for group in groups for row in _children_named(group, "tr"))
    return [list(_children_named(row, "td", "th")) for row in rows]


def _holds_data(table: Node) -> bool:
    """False for a table that only arranges a page."""
    rows = _rows(table)
    if table.attributes.get("role") == "presentation" or max(map(len, rows), default=0) < 2:
        return False
    if len(rows) > 1 and all(map(_is_name, rows[0])) and any(c.text(strip=True) for c in rows[0]):
        return True
    cells = [cell for row in rows for cell in row]
    has_structure = any(cell.css_first("table, h1, h2, h3, pre") for cell in cells)
    return not has_structure and all(len(cell.text()) < 2000 for cell in cells)


def _is_name(cell: Node) -> bool:
    """Whether a cell is marked as a header's, by its tag or by bold type."""
    group = cell.parent.parent if cell.parent else None
    return cell.tag == "th" or (group is not None and group.tag == "thead") or is_bold(cell)


def is_bold(node: Node) -> bool:
    bold = "".join(part.text() for part in node.css("b, strong"))
    return _SPACE.sub("", bold) == _SPACE.sub("", node.text())


def _count(node: Node, name: str, default: int = 1) -> int:
    value = (node.attributes.get(name) or "").strip()
    return max(int(value), 1) if value.isdecimal() and len(value) < 7 else default
