"""The BM25 index, on tantivy. It is derived from the catalog."""

import json
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from rag.documents import Fields
from rag.errors import LibraryError
from rag.store.catalog import State, removed_since
from rag.text import terms

FOLDER = "index-bm25"
TERMS_VERSION = 1  # raise it when `rag.text.terms` changes, and the index is rebuilt
MARKER_ID = 0  # the document that holds the generation, committed with the changes it stands for
WRITER_BYTES = 64_000_000
LONGEST_DETAIL = 200  # a longer field is prose that every chunk would repeat
FILE_DETAILS = ("name", "author")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("id", indexed=True, fast=True)
    builder.add_text_field("words", tokenizer_name="words", index_option="freq")
    # Identifiers that a chunk mentions, and those that its record has as a field.
    for name in ("mentions", "keys"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("marker", stored=True, tokenizer_name="raw", index_option="basic")
    return builder.build()


SCHEMA = _schema()


def _entry(
    chunk: int, context: str, text: str, fields: Fields, is_record: bool
) -> tantivy.Document:
    values = [
        value
        for name, held in fields.items()
        if is_record or name in FILE_DETAILS
        for value in (held if isinstance(held, list) else [held])
        if type(value) in (str, int) and len(str(value)) <= LONGEST_DETAIL
    ]
    said = f"{context}\n{text}"
    details = [v for v in values if isinstance(v, str) and not v.isdigit() and v not in said]
    spaced = terms.spaced("\n".join([said, *details]))
    keys = terms.identifiers(terms.spaced(" ".join(str(v) for v in values if " " not in str(v))))
    entry = tantivy.Document(words=spaced)
    entry.add_unsigned("id", chunk)
    for field, codes in (("mentions", terms.identifiers(spaced) | keys), ("keys", keys)):
        for code in codes:
            entry.add_text(field, code)
    return entry


class KeywordIndex:
    def __init__(self, library_folder: Path) -> None:
        self._folder = library_folder / FOLDER
        self._lock = threading.Lock()
        self._seen: tuple[State, KeywordView] | None = None

    def _open(self) -> tantivy.Index:
        self._folder.mkdir(exist_ok=True)
        index = tantivy.Index(SCHEMA, str(self._folder))
        index.config_reader("manual")
        index.register_tokenizer("words", terms.word_analyser())
        return index

    def view(self, state: State) -> "KeywordView | None":
        """The index as it is now, or None if it is missing, damaged or another library's."""
        with self._lock:
            if self._seen and self._seen[0] == state:
                return self._seen[1]
            try:
                if not tantivy.Index.exists(str(self._folder)):
                    return None
                view = KeywordView(self._open().searcher())
            except (ValueError, OSError):
                return None
            if view.epoch != state.epoch:
                return None
            if view.generation >= state.generation:
                self._seen = (state, view)
            return view

    def catch_up(self, db: sqlite3.Connection, state: State) -> None:
        """Bring the index to the catalog's generation. The caller holds the write lock."""
        self._seen = None
        view = self.view(state)
        self._seen = None
        reached = state.usable(view.epoch, view.generation) if view else 0
        if reached == state.generation:
            return
        if not reached:
            shutil.rmtree(self._folder, ignore_errors=True)
        rows = db.execute(
            """SELECT c.id, c.context, c.text, d.fields, d.document_id != s.name
            FROM chunks c JOIN documents d ON d.id = c.document JOIN sources s ON s.id = d.source
            WHERE c.added > ?""",
            (reached,),
        )
        with self._writer() as writer:
            stale = [MARKER_ID, *removed_since(db, reached)]
            writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "id", stale))
            for chunk, context, text, fields, is_record in rows:
                writer.add_document(_entry(chunk, context, text, json.loads(fields), is_record))
            marker = tantivy.Document(marker=f"{TERMS_VERSION} {state.epoch} {state.generation}")
            marker.add_unsigned("id", MARKER_ID)
            writer.add_document(marker)

    @contextmanager
    def _writer(self) -> Iterator[tantivy.IndexWriter]:
        try:
            writer = self._open().writer(WRITER_BYTES, num_threads=1)
            try:
                yield writer
                writer.commit()
            finally:
                writer.wait_merging_threads()
        except ValueError as error:  # how tantivy reports a full disk, among other things
            raise LibraryError(f"Cannot write the index {self._folder}: {error}") from error


class KeywordView:
    """One committed state of the index."""

    def __init__(self, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher
        self.epoch, self.generation = "", 0
        for _, address in searcher.search(Query.term_query(SCHEMA, "id", MARKER_ID), 1).hits:
            version, epoch, generation = searcher.doc(address)["marker"][0].split()
            if int(version) == TERMS_VERSION:
                self.epoch, self.generation = epoch, int(generation)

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
        return self._searcher.doc_freq(field, term)

    @property
    def size(self) -> int:
        return self._searcher.num_docs - 1

    def _top(self, query: Query, limit: int, among: Sequence[int] | None) -> dict[int, float]:
        if among is not None:
            allowed = Query.const_score_query(Query.term_set_query(SCHEMA, "id", among), 0.0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed)])
        hits = self._searcher.search(query, min(limit, self.size + 1), count=False).hits
        chunks = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(chunk or 0): score for chunk, (score, _) in zip(chunks, hits, strict=True)}


def _any_of(field: str, values: Sequence[str]) -> Query:
    option = "freq" if field == "words" else "basic"
    clauses = [(Occur.Should, Query.term_query(SCHEMA, field, value, option)) for value in values]
    return Query.boolean_query(clauses)
