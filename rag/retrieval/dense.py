"""Search by meaning: Chroma for the whole library, an exact scan for a narrow selection."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from rag.retrieval.selection import Scores, Selection, best_of, search_within, top_rows
from rag.store import records
from rag.store.catalog import State, removed_since
from rag.store.vectors import VectorIndex


def dense_search(
    db: sqlite3.Connection,
    state: State,
    index: VectorIndex,
    query: np.ndarray,
    limit: int,
    selection: Selection | None,
) -> Scores:
    def everywhere(depth: int) -> Scores:
        found, reached = index.search(state, query, depth)
        if reached == state.generation and len(found) == depth:
            return found
        # The catalog supplies what the index lacks while it is behind, busy or damaged.
        if len(found) < depth or not found.keys().isdisjoint(removed_since(db, reached)):
            exact = _scan(records.vectors(db, state), query, depth)
            if reached == state.generation and len(exact) > 2 * len(found):
                index.marker.erase()
            return exact
        newer = _scan(records.vectors(db, state, since=reached), query, depth)
        return best_of(found | newer, depth)

    def exactly(selected: Selection) -> Scores:
        if not selected.is_narrow:
            return _scan(records.vectors(db, state, among=selected.chunks), query, limit)
        if selected.vectors is None:
            selected.vectors = list(records.vectors(db, state, among=selected.chunks))
        return _scan(selected.vectors, query, limit)

    return search_within(selection, limit, everywhere, exactly)


def with_exact_scores(
    db: sqlite3.Connection,
    state: State,
    query: np.ndarray,
    found: Scores,
    chunks: list[int],
    limit: int,
) -> Scores:
    """`found`, with any of `chunks` that should have been among the best."""
    missed = [chunk for chunk in chunks if chunk not in found]
    return best_of(found | _scan(records.vectors(db, state, among=missed), query, limit), limit)


def _scan(batches: Iterable[tuple[list[int], np.ndarray]], query: np.ndarray, limit: int) -> Scores:
    best: Scores = {}
    for chunks, vectors in batches:
        best = best_of(best | top_rows(chunks, vectors @ query, limit), limit)
    return best
