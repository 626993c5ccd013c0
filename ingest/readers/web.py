"""Web pages, without their menus."""

import re
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from ingest.readers.content import decode
from ingest.readers.markup import drop_non_text, parse_html, write_html
from ingest.readers.prose import Details, Prose
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.dates import parse_date

_NAVIGATION = (
    "nav, dialog, [role=navigation], [role=search], [role=menu], [role=menubar], [role=dialog], "
    "[role=contentinfo], body > footer, .mw-editsection, .noprint"
)
# These names are also given to real content, such as a restaurant's menu.
_MAYBE_NAVIGATION = re.compile(
    r"(?<![a-z])(nav(bar|box|igation)?|menu|sidebar|breadcrumbs?|header|footer|aside|share|social"
    r"|related|toc|skip|jump|dropdown|toolbar|pagination|catlinks)(?![a-z])"
)
_COOKIE_NOTICE = re.compile(r"cookie[-_]?(banner|bar|notice|consent|popup)")
_MAIN = "main, [role=main]"
_MIN_MAIN_SHARE = 0.25  # of the page's text


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    markup, notes = decode(content)
    page, prose = parse_html(markup), Prose()
    details = _details(page, options)
    if page.body:
        write_html(_without_menus(page.body), prose)
    if not prose.text:  # a page of links, such as saved bookmarks
        write_html(parse_html(markup).body, prose)
    return Reading([prose.document(path, details)], notes)


def _details(page: LexborHTMLParser, options: ReadOptions) -> Details:
    stated = {
        (meta.get("name") or meta.get("property") or "").lower(): meta.get("content") or ""
        for meta in (node.attributes for node in page.css("meta"))
    }
    title = page.css_first("head > title")
    date = stated.get("article:published_time") or stated.get("date") or stated.get("dc.date", "")
    return Details(
        title.text() if title else stated.get("og:title", ""),
        stated.get("author", ""),
        (parse_date(date, options.date_order) or "")[:10],
    )


def _without_menus(body: Node) -> Node:
    drop_non_text(body)
    for node in reversed(body.css(_NAVIGATION)):  # the inner ones first
        if not node.css_first(f"h1, {_MAIN}"):  # an unclosed menu holds the whole page
            node.decompose()
    mains = list({node.mem_id: node for node in body.css(_MAIN)}.values())
    has_main = len(mains) == 1 and _length(mains[0]) >= _length(body) * _MIN_MAIN_SHARE
    root = mains[0] if has_main else body
    for node in reversed(root.css("div, header, footer, aside, section, ul, table, td, a")):
        if node.mem_id != root.mem_id and _is_menu(node, is_in_main=has_main):
            node.decompose()
    return root


def _is_menu(node: Node, is_in_main: bool) -> bool:
    names = f"{node.tag} {node.attributes.get('class')} {node.id}".lower()
    if _COOKIE_NOTICE.search(names):
        return _length(node) < 1000
    if _MAYBE_NAVIGATION.search(names):
        is_link = node.tag == "a" and re.search("skip|jump", names)
        return bool(is_link) or (node.tag != "a" and _is_mostly_links(node, 0.5))
    is_list = node.tag in ("ul", "td") and not is_in_main and len(node.css("a")) >= 4
    return is_list and _is_mostly_links(node, 0.9) and _length(node) < 25 * len(node.css("a"))


def _is_mostly_links(node: Node, share: float) -> bool:
    linked = sum(map(_length, node.css("a[href]")))
    return linked > _length(node) * share and not node.css_first("h1")


def _length(node: Node) -> int:
    return len(node.text(strip=True))
