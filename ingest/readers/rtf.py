"""Rich Text Format, with its tables, headings and footnotes."""

import re
from pathlib import Path

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from ingest.readers.prose import Details, Prose, tidy
from ingest.readers.reading import Reading, ReadOptions
from rag.errors import SourceError

# striprtf gives plain text, so structure passes through it as characters that no text holds.
_CELL, _ROW, _IN_TABLE, _HEADING = "\ufdd0\ufdd1\ufdd2\ufdd3"
_MARKS = {"cell": _CELL, "row": _ROW, "intbl": _IN_TABLE, "nestcell": "; ", "nestrow": " "}
_STRUCTURE = re.compile(
    r"\\\\|\\(?:(cell|row|intbl|nestcell|nestrow)|outlinelevel([0-8]))(?![a-z]) ?"
)
_FOOTNOTE = re.compile(r"\{(?:\\\*)?\\footnote(?![a-z])")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_PICTURE_DATA = re.compile(r"(?:[0-9a-fA-F]{64,}\s*)+")
_CREATED = re.compile(r"\\creatim\\yr(\d{4})\\mo(\d\d?)\\dy(\d\d?)")


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    source = content.decode("latin-1").removeprefix("\xef\xbb\xbf").lstrip()
    if not source.startswith("{\\rtf"):
        raise SourceError("damaged (not the format that its name shows)")
    is_whole = source.rstrip("\0\r\n ").endswith("}")
    source = _PICTURE_DATA.sub(_unless_picture, remove_pict_groups(source))
    # Escaped, raw bytes are read in the file's own code page.
    source = re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):02x}", source)
    source = source.replace('HYPERLINK "', ' "')  # or each link's address joins its text
    source = _STRUCTURE.sub(_mark, _with_notes_last(source))
    notes = [] if is_whole else ["The file seems to be cut short; what it holds was read."]
    prose = Prose()
    _write(_plain(source), prose)
    return Reading([prose.document(path, _details(source))], notes)


def _unless_picture(digits: re.Match[str]) -> str:
    return digits[0] if len(digits[0]) < 256 else ""  # a checksum in the text stays


def _mark(word: re.Match[str]) -> str:
    if word[0] == "\\\\":
        return word[0]
    return "{" + (_MARKS[word[1]] if word[1] else _HEADING + word[2]) + "}"


def _with_notes_last(source: str) -> str:
    """striprtf drops footnotes, so they become paragraphs at the end."""
    body: list[str] = []
    notes: list[str] = []
    position = 0
    while note := _FOOTNOTE.search(source, position):
        end, mark = _group_end(source, note.end()), f"[{len(notes) + 1}]"
        body += [source[position : note.start()], "{" + mark + "}"]
        notes.append("\\par {" + mark + " }{" + source[note.end() : end])
        position = end
    rest = source[position:]
    if notes:
        rest = f"{rest.rpartition('}')[0]}\\par {_HEADING}0Footnotes{''.join(notes)}}}"
    return "".join(body) + rest


def _group_end(source: str, position: int) -> int:
    depth = 1
    for token in _BRACE.finditer(source, position):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    return len(source)


def _plain(source: str) -> str:
    text = rtf_to_text(source, errors="replace")
    # RTF writes an emoji as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _write(text: str, prose: Prose) -> None:
    rows: list[list[str]] = []
    for piece in text.split(_ROW):
        mark = re.search(f"[{_IN_TABLE}{_CELL}]", piece) if _CELL in piece else None
        row_start = piece.rfind("\n", 0, mark.start()) + 1 if mark else len(piece)
        if _unmarked(piece[:row_start]):
            prose.table(rows)
            rows = []
        for line in piece[:row_start].split("\n"):
            if level := re.search(rf"{_HEADING}(\d)", line):
                prose.heading(int(level[1]) + 1, _unmarked(line))
            else:
                prose.paragraph(_unmarked(line))
        rows.append([_unmarked(cell) for cell in piece[row_start:].split(_CELL)])
        if not rows[-1][-1]:  # the mark ends each cell
            rows[-1].pop()
    prose.table(rows)


def _unmarked(text: str) -> str:
    return tidy(re.sub(rf"{_HEADING}\d|{_IN_TABLE}", "", text))


def _details(source: str) -> Details:
    code_page = "".join(re.findall(r"\\ansicpg\d+", source[:200])[:1])

    def stated(name: str) -> str:
        group = re.search(rf"\{{\\{name} ([^{{}}]*)\}}", source)
        return _plain(f"{{{code_page} {group[1]}}}") if group else ""

    created = _CREATED.search(source)
    date = "{}-{:0>2}-{:0>2}".format(*created.groups()) if created else ""
    return Details(stated("title"), stated("author"), date)
