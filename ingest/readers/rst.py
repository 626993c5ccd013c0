"""reStructuredText, kept as written, with its headings."""

import re
from pathlib import Path

from ingest.readers.content import decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document
from ingest.tables.dates import parse_date
from rag.documents import Heading

_RULE = r"[!-/:-@\[-`{-~]"
_HEADING = re.compile(
    rf"(?:\A|(?<=\n\n)|(?<=\A\n))(?P<over>(?P<top>{_RULE})(?P=top)+ *\n *)?"
    rf"(?P<text>\S.*)\n(?P<under>(?P<sign>{_RULE})(?P=sign)+) *$",
    re.MULTILINE,
)
_FIELD = re.compile(r"^:(author|date)s?: +(.+)", re.IGNORECASE | re.MULTILINE)
_LENIENT_RULE_LENGTH = 4  # docutils accepts an underline this long under any title


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    levels: dict[tuple[str, bool], int] = {}  # each style takes the next level when first used
    headings = []
    for match in _HEADING.finditer(text):
        title = match["text"].strip()
        is_long_enough = len(match["under"]) >= min(len(title), _LENIENT_RULE_LENGTH)
        if is_long_enough and any(map(str.isalnum, title)):
            level = levels.setdefault((match["sign"], bool(match["over"])), len(levels) + 1)
            line_start = text.rfind("\n", 0, match.start("text")) + 1
            headings.append(Heading(line_start, level, title.replace("`", "")))
    stated = {name.lower(): value for name, value in _FIELD.findall(text[:2000])}
    document = whole_file_document(
        path,
        text,
        title=headings[0].text if headings else "",
        author=stated.get("author", ""),
        date=parse_date(stated.get("date", ""), options.date_order) or "",
        headings=tuple(headings),
    )
    return Reading([document], notes)
