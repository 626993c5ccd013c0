"""Cuts a document into chunks that follow its pages, headings, paragraphs and sentences."""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from ingest.listings import is_listing
from ingest.readers.whole_file import title_from_name
from rag.documents import Chunk, Document, Heading
from rag.models.embedder import Embedder
from rag.text.sentences import trimmed

# Places to cut, the best first. A cut comes at the end of the match.
BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n[ \t]*\n",
        r"""[.!?]["')\]”’]*[ \t]*\n""",
        r"""(?<!\b[A-Z])(?<!\b(?:al|vs|Mr|Ms|Dr|No|\.g|\.e))[.!?]["')\]”’]*\s(?![a-z])|[。！？।]""",
        r"\n",
        r"[.!?;:]\s|[；：]",
        r",\s|[，、]",
        r"\s",
    )
]
SEAM_TOKENS = 4  # a piece can take a few more tokens alone than it did inside its text
NAME_TOKENS = 20
BLOCK_CHARACTERS = 100_000  # tokenised at a time, so that memory does not grow with the text


class Chunker:
    def __init__(self, embedder: Embedder, most_tokens: int) -> None:
        self._spans = embedder.token_spans
        self._most_tokens = min(most_tokens, embedder.window) - SEAM_TOKENS
        self._name_tokens = min(NAME_TOKENS, self._most_tokens // 6)

    def __call__(self, document: Document) -> Iterator[Chunk]:
        name, title = _name_and_title(document)
        # The name takes a fixed share, so that renaming a file does not move its cuts.
        room = self._most_tokens - (self._name_tokens + 2 if name else 0)
        name, _ = self._shortened(name, self._name_tokens)
        for start, end, headings in _sections(document):
            path = " > ".join(dict.fromkeys(filter(None, [title, *headings])))
            lasting, used = self._shortened(path, room // 4)
            context = " > ".join(filter(None, [name, lasting]))
            page = bisect_right(document.page_starts, start) or None
            for piece in self._pieces(document.text, start, end, room - used):
                if span := trimmed(document.text, *piece):
                    listing = is_listing(headings, document.text[slice(*span)])
                    yield Chunk(*span, page, context, lasting, listing)

    def _shortened(self, text: str, most_tokens: int) -> tuple[str, int]:
        """The start of the text, and the tokens that it takes on a line of its own."""
        spans = self._spans(text[:2000])[:most_tokens] if text else []
        return (text[: spans[-1][1]], len(spans) + 1) if spans else ("", 0)

    def _pieces(self, text: str, start: int, end: int, room: int) -> Iterator[tuple[int, int]]:
        if end - start <= room and text[start:end].isascii():  # a token has at least one byte
            yield start, end
            return
        while start < end:
            stop = end
            if end - start > BLOCK_CHARACTERS:
                stop = start + BLOCK_CHARACTERS
                stop = _steadiest(text, _breaks(text, stop - BLOCK_CHARACTERS // 2, stop))
            starts = [start + first for first, _ in self._spans(text[start:stop])]
            token = 0
            while (left := len(starts) - token) > room:
                if left < 1.8 * room:  # two even pieces, so that the last is not a scrap
                    sizes = (max(left - room, left // 4), left // 2, min(room, left - left // 4))
                    low, middle, high = (starts[token + size] for size in sizes)
                    cut = min(_breaks(text, low, high), key=lambda place: abs(place - middle))
                else:
                    low, high = starts[token + room // 2], starts[token + room]
                    cut = _steadiest(text, _breaks(text, low, high))
                cut = max(cut, start + 1)
                yield start, cut
                start, token = cut, bisect_left(starts, cut)
            yield start, stop
            start = stop


def _breaks(text: str, low: int, high: int) -> list[int]:
    """The places of the best kind that there is between `low` and `high`."""
    for pattern in BREAKS:
        # One character more, since some tokenizers count a space as the start of the next word.
        if cuts := [min(match.end(), high) for match in pattern.finditer(text, low, high + 1)]:
            return cuts
    return [high]


def _steadiest(text: str, cuts: list[int]) -> int:
    """Chosen by the words there, so that after an edit the cuts soon fall as they did before."""
    return min(reversed(cuts), key=lambda cut: zlib.crc32(text[max(cut - 40, 0) : cut].encode()))


def _name_and_title(document: Document) -> tuple[str, str]:
    """The title's two parts: what comes from the file's name, and what from its content."""
    name, (first, _, rest) = _file_title(document.source), document.title.partition(" > ")
    return (name, rest) if first == name else ("", document.title)


@lru_cache(maxsize=1)
def _file_title(source: str) -> str:
    return title_from_name(Path(source))


def _sections(document: Document) -> Iterator[tuple[int, int, list[str]]]:
    """The spans between pages and headings, each with the headings that it stands under."""
    text, pages = document.text, set(document.page_starts)
    headings = {heading.offset: heading for heading in document.headings}
    edges = sorted({0, len(text), *pages, *headings})
    above: list[Heading] = []
    start = 0
    for edge, end in pairwise(edges):
        if heading := headings.get(edge):
            above = [outer for outer in above if outer.level < heading.level] + [heading]
            is_bare = len(text[edge:end].strip("#=-* \t\n")) <= len(heading.text)
            if is_bare and end < len(text) and end not in pages:
                continue  # a heading with nothing under it joins the section that follows
        yield start, end, [outer.text for outer in above]
        start = end
