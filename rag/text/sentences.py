"""Sentences and table rows, with their offsets."""

import re
import threading
from collections.abc import Iterator
from typing import Any

from rag.once import once

# A blank line, a line that starts a list item, heading or row, a line that ends a row, a heading
# or an introduction, and the full stops of unspaced scripts. Any other line end only wraps.
_BLOCK_END = re.compile(
    r"""\n[ \t]*\n
    | \n(?=[ \t]*(?:[-*+•▪◦|>]|\#{1,6}[ ]|\(?\w{1,2}[.)][ ]|[A-Z][^\n.:;]{0,60}:[ ]))
    | (?m:^(?:\#|\||[^\n]*:[ ][^\n]*;[ ][^\n]*:[ ]|[^\n]{0,45}$|[^\n]{200})[^\n]*\n(?![a-z]))
    | (?<=:)\n
    | [。！？]+[」』”’）]*""",
    re.VERBOSE,
)
_NUMBERING = re.compile(r"\W*\w{1,3}[.)]")
_ABBREVIATION = re.compile(r"(?<![^\s(])(No|Nos|Fig|Art|Sec|[cpv]|pp|ca|al|approx|vol)\.$")
_LOCK = threading.Lock()


@once
def sentence_pipeline() -> Any:
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


def is_row(text: str) -> bool:
    """A table row, as the readers write one."""
    return bool(re.match(r"\||[^\n.!?]{0,120}: [^\n]*?; [^\n;]{1,120}: ", text))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start, end in _blocks(text):
        block = text[start:end]
        if is_row(block):
            spans.append((start, end))
            continue
        with _LOCK:
            found = [(s.start_char, s.end_char) for s in sentence_pipeline()(block).sents]
        merged: list[tuple[int, int]] = []
        for first, last in found:
            is_glued = not any(map(str.isspace, block[max(first - 1, 0) : first + 1]))
            if merged and (is_glued or _continues(block[slice(*merged[-1])], block[first:last])):
                first = merged.pop()[0]
            merged.append((first, last))
        spans += filter(
            None, (trimmed(text, start + first, start + last) for first, last in merged)
        )
    return spans


def _continues(before: str, text: str) -> bool:
    """Whether the full stop between the two belongs to a list's number or an abbreviation."""
    before = before.strip()
    if before.endswith((",", ";")) or (_NUMBERING.fullmatch(before) and re.search(r"\d", before)):
        return True
    return bool(_ABBREVIATION.search(before[-10:])) and not text.lstrip()[:1].isupper()


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in [*(match.end() for match in _BLOCK_END.finditer(text)), len(text)]:
        if span := trimmed(text, start, end):
            yield span
        start = end


def trimmed(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The span without the white space at its ends, unless that is all there is."""
    piece = text[start:end]
    first, last = end - len(piece.lstrip()), start + len(piece.rstrip())
    return (first, last) if first < last else None
