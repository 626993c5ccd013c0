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
        if reached == state.generation:
            return found
        # The index is behind or busy, so the catalog supplies what it lacks.
        if not found.keys().isdisjoint(removed_since(db, reached)):
            found, reached = {}, 0
        newer = _scan(records.vectors(db, state, since=reached), query, depth)
        return best_of(found | newer, depth)

    def exactly(selected: Selection) -> Scores:
        if not selected.is_narrow:
            return _scan(records.vectors(db, state, among=selected.chunks), query, limit)
        if selected.vectors is None:
            selected.vectors = list(records.vectors(db, state, among=selected.chunks))
        return _scan(selected.vectors, query, limit)

    return search_within(selection, limit, everywhere, exactly)


def _scan(batches: Iterable[tuple[list[int], np.ndarray]], query: np.ndarray, limit: int) -> Scores:
    best: Scores = {}
    for chunks, vectors in batches:
        best = best_of(best | top_rows(chunks, vectors @ query, limit), limit)
    return best
