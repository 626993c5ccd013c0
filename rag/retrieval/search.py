"""One search, from a query to hits, in any mode."""

import math
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np

from rag.documents import Hit
from rag.errors import SettingsError
from rag.models.embedder import Embedder
from rag.retrieval import fusion
from rag.retrieval.dense import dense_search, with_exact_scores
from rag.retrieval.filters import Sql, Where, compile_filter
from rag.retrieval.selection import NARROW_CHUNKS, Scores, Selection, best_of, search_within, select
from rag.retrieval.tfidf import TfidfIndex
from rag.settings import Settings
from rag.store import records
from rag.store.catalog import State, read_state
from rag.store.keywords import DamagedIndexError
from rag.store.storage import Storage
from rag.text import terms
from rag.text.folding import storable
from rag.text.language import is_english

Mode = Literal["hybrid", "dense", "bm25", "tfidf"]
MODES: tuple[Mode, ...] = get_args(Mode)
Kept = TypeVar("Kept")

LONGEST_QUERY = 100_000  # characters
KEPT_FILTERS = 16
RESCORED = 10  # of the best keyword hits, in case the dense index missed one
FOREIGN_DENSE_WEIGHT = 0.15  # when the embedder does not know the query's language


class _Request(NamedTuple):
    query: str
    k: int
    mode: Mode
    where: Where | None
    per_document: bool


class Searcher:
    def __init__(
        self, storage: Storage, settings: Settings, embedder: Callable[[State], Embedder]
    ) -> None:
        self._storage, self._settings, self._embedder = storage, settings, embedder
        self._selections = _ForGeneration(KEPT_FILTERS)
        self._listings = _ForGeneration(1)
        self._tfidf = _ForGeneration(1)

    def search(
        self, query: str, k: int, mode: Mode, where: Where | None, per_document: bool
    ) -> list[Hit]:
        _check(query, k, mode)
        request = _Request(storable(query).strip(), int(k), mode, where, per_document)
        try:
            return self._search(request)
        except DamagedIndexError:
            self._storage.keywords.distrust()
            return self._search(request)

    def _search(self, request: _Request) -> list[Hit]:
        query, k, mode, where, per_document = request
        uses_vectors = mode in ("hybrid", "dense")
        self._storage.repair(self._storage.catalog.state(), uses_vectors)
        with self._storage.catalog.reading() as db:
            state = read_state(db)
            selection = None
            if where is not None and where != {}:
                condition = compile_filter(db, where)
                selection = self._selections.get(state, condition, lambda: select(db, condition))
            if not query or not state.embedding_model:
                return []
            vector = self._embedder(state).embed_query(query) if uses_vectors else None
            depth = max(k, fusion.DEPTH) if mode in ("hybrid", "bm25") else k
            while True:
                scores = self._rank(db, state, query, vector, mode, depth, selection)
                if mode in ("hybrid", "bm25"):
                    listings = self._listings.get(state, "", lambda: records.listing_chunks(db))
                    scores = fusion.lower_listings(scores, listings)
                hits = list(islice(_distinct_hits(db, scores, k, per_document), k))
                if len(hits) == k or len(scores) < depth:
                    return hits
                depth *= 4

    def rarity(self, words: Iterable[str]) -> dict[str, float]:
        """The inverse document frequency of each keyword term."""
        index = self._storage.keywords.view(self._storage.catalog.state())
        if index is None:
            return dict.fromkeys(words, 1.0)
        # The floor keeps the words of a tiny library from differing more than they deserve.
        size = index.size + 20
        return {word: math.log(1 + size / (index.frequency("words", word) + 1)) for word in words}

    def _rank(
        self,
        db: sqlite3.Connection,
        state: State,
        query: str,
        vector: np.ndarray | None,
        mode: Mode,
        depth: int,
        selection: Selection | None,
    ) -> Scores:
        if vector is None:
            return best_of(self._sparse(db, state, query, mode, depth, selection))
        index, scanned = self._storage.keywords.view(state), selection
        # Chroma's graph can miss the odd chunk among many alike, so a small library is scanned.
        if selection is None and index and index.size <= NARROW_CHUNKS:
            scanned = self._selections.get(state, "all", lambda: select(db, Sql("1")))
        dense = dense_search(db, state, self._storage.vectors, vector, depth, scanned)
        if mode == "dense":
            return best_of(dense)
        sparse = self._sparse(db, state, query, self._settings.sparse, depth, selection)
        dense = with_exact_scores(db, state, vector, dense, list(islice(sparse, RESCORED)), depth)
        weight = self._settings.dense_weight
        if not self._embedder(state).is_multilingual and not is_english(query):
            weight = min(weight, FOREIGN_DENSE_WEIGHT)
        pending = records.pending_chunks(db, list(sparse))
        fused = fusion.fuse(dense, sparse, weight, depth, pending)
        return fusion.lift_identifiers(fused, query, index, depth, selection) if index else fused

    def _sparse(
        self,
        db: sqlite3.Connection,
        state: State,
        query: str,
        mode: str,
        depth: int,
        selection: Selection | None,
    ) -> Scores:
        if mode == "tfidf":
            return self._tfidf.get(state, "", lambda: TfidfIndex(db)).search(
                query, depth, selection
            )
        index, words = self._storage.keywords.view(state), terms.words(query)
        if index is None:
            return {}
        return search_within(
            selection,
            depth,
            lambda limit: index.search(words, limit),
            lambda selected: index.search(words, depth, selected.chunks),
        )


def _check(query: str, k: int, mode: str) -> None:
    if not isinstance(query, str):
        raise SettingsError(f"A query is text, not {type(query).__name__}.")
    if len(query) > LONGEST_QUERY:
        raise SettingsError(f"A query has at most {LONGEST_QUERY:,} characters. Shorten it.")
    if mode not in MODES:
        raise SettingsError(f"Unknown search mode {mode!r}. Use one of {', '.join(MODES)}.")
    if not isinstance(k, int | np.integer) or not 1 <= k <= 1_000_000:
        raise SettingsError(f"k is the number of hits, from 1 to 1,000,000, not {k!r}.")


def _distinct_hits(
    db: sqlite3.Connection, scores: Scores, step: int, per_document: bool
) -> Iterator[Hit]:
    """Best first, and from only one of several identical files."""
    ranked, documents = list(scores.items()), set()
    first_sources: dict[str, str] = {}
    for start in range(0, len(ranked), step):
        for hit, digest in records.hits(db, dict(ranked[start : start + step])):
            is_copy = bool(digest) and first_sources.setdefault(digest, hit.source) != hit.source
            if not is_copy and not (per_document and (hit.source, hit.document_id) in documents):
                documents.add((hit.source, hit.document_id))
                yield hit


class _ForGeneration:
    """Keeps the latest few things built from the catalog, for as long as it stays the same."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, state: State, name: Hashable, build: Callable[[], Kept]) -> Kept:
        key = (state.epoch, state.generation, name)
        with self._lock:
            if key not in self._kept:
                while len(self._kept) >= self._size:
                    del self._kept[next(iter(self._kept))]
                self._kept[key] = build()
            return self._kept[key]
