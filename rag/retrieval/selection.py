"""The chunks that a filter lets through, and how an index is searched within them."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rag.retrieval.filters import Sql

Scores = dict[int, float]  # by chunk id, best first

NARROW_CHUNKS = 4000  # up to here, scanning the selection is quicker than asking an index for more
DEEPEST_FETCH = 5000


@dataclass
class Selection:
    chunks: list[int]
    members: frozenset[int]
    vectors: list[tuple[list[int], np.ndarray]] | None = field(default=None, repr=False)

    @property
    def is_narrow(self) -> bool:
        return len(self.chunks) <= NARROW_CHUNKS


def select(db: sqlite3.Connection, condition: Sql) -> Selection:
    rows = db.execute(
        f"""SELECT c.id FROM documents d JOIN sources s ON s.id = d.source
        CROSS JOIN chunks c ON c.document = d.id WHERE {condition.text}""",
        condition.parameters,
    )
    chunks = [chunk for (chunk,) in rows]
    return Selection(chunks, frozenset(chunks))


def search_within(
    selection: Selection | None,
    limit: int,
    everywhere: Callable[[int], Scores],
    exactly: Callable[[Selection], Scores],
) -> Scores:
    """A broad selection asks the whole index for more until `limit` is filled."""
    if selection is None:
        return everywhere(limit)
    depth = 3 * limit
    while not selection.is_narrow and depth <= DEEPEST_FETCH:
        found = everywhere(depth)
        kept = [pair for pair in found.items() if pair[0] in selection.members]
        if len(kept) >= limit or len(found) < depth:
            return dict(kept[:limit])
        depth *= 4
    return exactly(selection)


def best_of(scores: Scores, limit: int | None = None) -> Scores:
    """Sorted, with ties in the order that the chunks were added."""
    return dict(sorted(sorted(scores.items()), key=lambda pair: -pair[1])[:limit])


def top_rows(chunks: "list[int] | np.ndarray", scores: np.ndarray, limit: int) -> Scores:
    rows = np.argsort(-scores, kind="stable")[:limit]
    return {int(chunks[row]): float(scores[row]) for row in rows}
