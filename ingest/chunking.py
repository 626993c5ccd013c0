"""Cuts a document into chunks that follow its pages, headings, paragraphs and sentences."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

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
BLOCK_CHARACTERS = 100_000  # tokenised at a time, so that memory does not grow with the text


class Chunker:
    def __init__(self, embedder: Embedder, most_tokens: int) -> None:
        self._spans = embedder.token_spans
        self._most_tokens = min(most_tokens, embedder.window) - SEAM_TOKENS

    def __call__(self, document: Document) -> Iterator[Chunk]:
        for start, end, headings in _sections(document):
            context, used = self._context(document.title, headings)
            page = bisect_right(document.page_starts, start) or None
            for piece in self._pieces(document.text, start, end, self._most_tokens - used):
                if span := trimmed(document.text, *piece):
                    yield Chunk(*span, page, context)

    def _context(self, title: str, headings: list[str]) -> tuple[str, int]:
        """The title and headings, cut to a quarter of a chunk, and the tokens that they take."""
        context = " > ".join(dict.fromkeys(filter(None, [title, *headings])))[:2000]
        spans = self._spans(context)[: self._most_tokens // 4] if context else []
        return (context[: spans[-1][1]], len(spans) + 1) if spans else ("", 0)

    def _pieces(self, text: str, start: int, end: int, room: int) -> Iterator[tuple[int, int]]:
        if end - start <= room and text[start:end].isascii():  # a token has at least one byte
            yield start, end
            return
        while start < end:
            stop = end
            if end - start > BLOCK_CHARACTERS:
                stop = start + BLOCK_CHARACTERS
                stop = _best_break(text, stop - BLOCK_CHARACTERS // 2, stop, stop)
            starts = [start + first for first, _ in self._spans(text[start:stop])]
            token = 0
            while (left := len(starts) - token) > room:
                # Pieces of about equal size, so that the last is not a scrap.
                even = left // math.ceil(left / room)
                least = max(even // 2, left - room if left < 1.8 * room else 0)
                low, ideal, high = (starts[token + size] for size in (least, even, room))
                cut = max(_best_break(text, low, ideal, high), start + 1)
                yield start, cut
                start, token = cut, bisect_left(starts, cut)
            yield start, stop
            start = stop


def _best_break(text: str, low: int, ideal: int, high: int) -> int:
    for pattern in BREAKS:
        # One character more, since some tokenizers count a space as the start of the next word.
        if cuts := [min(match.end(), high) for match in pattern.finditer(text, low, high + 1)]:
            return min(cuts, key=lambda cut: abs(cut - ideal))
    return ideal


def _sections(document: Document) -> Iterator[tuple[int, int, list[str]]]:
    """The spans between pages and headings, each with the headings that it stands under."""
    text, pages = document.text, set(document.page_starts)
    headings = {heading.offset: heading for heading in document.headings}
    edges = sorted({0, len(text), *pages, *headings})
    above: list[Heading] = []
    start = 0
    for edge, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        if heading := headings.get(edge):
            above = [outer for outer in above if outer.level < heading.level] + [heading]
            is_bare = len(text[edge:end].strip("#=-* \t\n")) <= len(heading.text)
            if is_bare and end < len(text) and end not in pages:
                continue  # a heading with nothing under it joins the section that follows
        yield start, end, [outer.text for outer in above]
        start = end
