"""The BM25 index, on tantivy. It is derived from the catalog."""

import json
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

from rag.errors import LibraryError
from rag.store.catalog import EACH, State, each, removed_since
from rag.store.keyword_entries import SCHEMA, TERMS_VERSION, entry_for
from rag.store.marker import Marker, Position
from rag.text import terms

FOLDER = "index-bm25"
WRITER_BYTES = 64_000_000


class DamagedIndexError(Exception):
    pass


@contextmanager
def _noticing_damage() -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # a Rust panic is no Exception, and its class has no home
        if isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException":
            raise DamagedIndexError(str(error)) from error
        raise


class KeywordIndex:
    def __init__(self, library_folder: Path) -> None:
        self._folder = library_folder / FOLDER
        self.marker = Marker(self._folder, TERMS_VERSION)
        self._view: KeywordView | None = None

    def _open(self) -> tantivy.Index:
        index = tantivy.Index(SCHEMA, str(self._folder))
        index.config_reader("manual")
        index.register_tokenizer("words", terms.word_analyser())
        return index

    def view(self, state: State) -> "KeywordView | None":
        """The index as it is now, or None if it is missing, damaged or another library's."""
        if (view := self._view) and view.position == Position.of(state):
            return view
        position = self.marker.read()
        with suppress(DamagedIndexError), _noticing_damage():
            if position.epoch == state.epoch and tantivy.Index.exists(str(self._folder)):
                self._view = view = KeywordView(self._open().searcher(), position)
                return view
        return None

    def distrust(self) -> None:
        """Have the next writer rebuild the index."""
        self.marker.erase()
        self._view = None

    def catch_up(self, db: sqlite3.Connection, state: State, purge: bool = False) -> None:
        """Bring the index to the catalog's generation. The caller holds the write lock.

        With `purge`, the words of removed chunks also leave its files and its statistics.
        """
        self._view = None
        view = self.view(state)
        reached = view.position.usable(state) if view else 0
        for start in dict.fromkeys([reached, 0]):  # if an update fails, rebuild
            try:
                with _noticing_damage():
                    if start != state.generation:
                        self._update(db, state, start)
                    if purge and state.generation:
                        self._purge(db)
                return
            except DamagedIndexError as error:
                if not start:
                    raise LibraryError(f"Cannot write the index {self._folder}: {error}") from error
            finally:
                self._view = None

    def _update(self, db: sqlite3.Connection, state: State, reached: int) -> None:
        if not reached:
            self.marker.erase()
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(exist_ok=True)
        added = [row[0] for row in db.execute("SELECT id FROM chunks WHERE added > ?", (reached,))]
        removed = removed_since(db, reached)
        if added or removed or not reached:
            self._rewrite(db, added + removed)
        self.marker.write(Position.of(state))

    def _purge(self, db: sqlite3.Connection) -> None:
        """tantivy only marks deletions, but drops a segment once all of it is deleted."""
        segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
        if stained := {n for n, segment in enumerate(segments) if segment["deletes"]}:
            searcher = self._open().searcher()
            hits = searcher.search(Query.all_query(), searcher.num_docs + 1, count=False).hits
            addresses = [address for _, address in hits if address.segment_ord in stained]
            self._rewrite(db, searcher.fast_field_values("id", addresses))

    def _rewrite(self, db: sqlite3.Connection, chunks: Sequence[Any]) -> None:
        """Make these chunks as the catalog has them. Doing so twice does no harm."""
        rows = db.execute(
            f"""SELECT c.id, c.context, c.text, d.fields, d.document_id != s.name
            FROM chunks c JOIN documents d ON d.id = c.document JOIN sources s ON s.id = d.source
            WHERE c.id IN {EACH}""",
            (each(chunks),),
        )
        writer = self._open().writer(WRITER_BYTES, num_threads=1)
        try:
            writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "id", chunks))
            for chunk, context, text, fields, is_record in rows:
                writer.add_document(entry_for(chunk, context, text, json.loads(fields), is_record))
            writer.commit()
            writer.garbage_collect_files()
        finally:
            writer.wait_merging_threads()


class KeywordView:
    """One committed state of the index."""

    def __init__(self, searcher: tantivy.Searcher, position: Position) -> None:
        self._searcher, self.position = searcher, position

    def search(
        self, words: Sequence[str], limit: int, among: Sequence[int] | None = None
    ) -> dict[int, float]:
        """BM25 scores of the best chunks, best first."""
        return self._top(_any_of("words", words), limit, among)

    def having(
        self, field: str, code: str, words: Sequence[str], limit: int, among: Sequence[int] | None
    ) -> list[int]:
        """The chunks that have an identifier, those that best match the words first."""
        required = Query.const_score_query(_any_of(field, [code]), 0.0)
        query = Query.boolean_query(
            [(Occur.Must, required), (Occur.Should, _any_of("words", words))]
        )
        return list(self._top(query, limit, among))

    def frequency(self, field: str, term: str) -> int:
        with _noticing_damage():
            return self._searcher.doc_freq(field, term)

    @property
    def size(self) -> int:
        return self._searcher.num_docs

    def _top(self, query: Query, limit: int, among: Sequence[int] | None) -> dict[int, float]:
        if among is not None:
            allowed = Query.const_score_query(Query.term_set_query(SCHEMA, "id", among), 0.0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)])
        with _noticing_damage():
            hits = self._searcher.search(query, min(limit, self.size + 1), count=False).hits
            chunks = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(chunk or 0): score for chunk, (score, _) in zip(chunks, hits, strict=True)}


def _any_of(field: str, values: Sequence[str]) -> Query:
    option = "freq" if field == "words" else "basic"
    clauses = [(Occur.Should, Query.term_query(SCHEMA, field, value, option)) for value in values]
    return Query.boolean_query(clauses)
