"""Hybrid scores: the dense and sparse halves, and a lift for exact identifiers."""

from collections.abc import Collection

from rag.retrieval.selection import Scores, Selection, best_of
from rag.store.keywords import KeywordView
from rag.text import terms

DEPTH = 100  # how many chunks each half puts forward
# Among few chunks, the nearest and farthest can be all but equal, which must not count as 1 to 0.
SMALLEST_SPREAD = 0.6  # of the farthest one's cosine distance, since models differ in their range
LISTING_SHARE = 0.3
RARE_CHUNKS = 3
MOST_IDENTIFIERS = 8


def fuse(
    dense: Scores, sparse: Scores, dense_weight: float, depth: int, pending: Collection[int]
) -> Scores:
    """A weighted sum of each half's scores, scaled from its last candidate to its first."""
    fused: Scores = {}
    if dense:
        top, low = max(dense.values()), min(dense.values())
        spread = max(top - low, SMALLEST_SPREAD * (1 - low) if len(dense) < depth else 0, 1e-6)
        fused = {c: dense_weight * (1 - (top - score) / spread) for c, score in dense.items()}
    if sparse:
        top, low = max(sparse.values()), min(sparse.values())
        if len(sparse) < depth or top == low:
            low = 0.0  # the next chunk does not match at all
        for chunk, score in sparse.items():
            weight = 1 if chunk in pending else 1 - dense_weight
            fused[chunk] = fused.get(chunk, 0.0) + weight * (score - low) / (top - low)
    return best_of(fused)


def lower_listings(scores: Scores, listings: set[int]) -> Scores:
    """Reference lists and contents pages have every word of a subject, and say nothing of it."""
    if listings.isdisjoint(scores):
        return scores
    return best_of({c: s * LISTING_SHARE if c in listings else s for c, s in scores.items()})


def lift_identifiers(
    scores: Scores, query: str, index: KeywordView, limit: int, selection: Selection | None
) -> Scores:
    """Put first the chunks that have an identifier from the query, and its own record above all.

    An embedder cannot tell ERR-4471 from ERR-4417, nor BM25 2018-23-51 from 2018-51-23.
    """
    codes = sorted(terms.identifiers(terms.spaced(query)) | terms.record_numbers(query))[
        :MOST_IDENTIFIERS
    ]
    if not codes:
        return scores
    words, lifted = terms.words(query), dict(scores)
    among = selection.chunks if selection else None
    for code in codes:
        # In a long question, a common code such as B12 is a word like any other.
        is_the_subject = 2 * len(terms.words(code)) >= len(words)
        for field in ("mentions", "keys"):
            frequency = index.frequency(field, code)
            if frequency and (is_the_subject or frequency <= RARE_CHUNKS):
                for chunk in index.having(field, code, words, limit, among):
                    lifted[chunk] = lifted.get(chunk, 0.0) + 1
    return best_of(lifted)
