"""Writes sources, documents, chunks and vectors into the catalog, inside one transaction."""

import hashlib
import json
import re
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from rag.documents import Chunk, Document, Fields, Scalar
from rag.errors import LibraryError
from rag.store import records
from rag.store.catalog import EACH, each, read_state, write_state
from rag.store.records import Source

Chunker = Callable[[Document], Iterable[Chunk]]

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.{0,20})?")
LARGEST_INTEGER = 2**63 - 1


def embedded_text(context: str, text: str) -> str:
    return f"{context}\n{text}" if context else text


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def kind_of(value: Scalar | None) -> str:
    if value is None:
        return "missing"
    if isinstance(value, str):
        return "date" if ISO_DATE.fullmatch(value) else "text"
    return "boolean" if isinstance(value, bool) else "number"


def _field_rows(fields: Fields) -> Iterator[tuple[str, str, Scalar]]:
    for name, values in fields.items():
        items: Sequence[Scalar | None] = values if isinstance(values, list) else [values]
        for value in items or [None]:
            if isinstance(value, int) and abs(value) > LARGEST_INTEGER:
                value = str(value)
            yield name, kind_of(value), "" if value is None else value


class Changes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @cached_property
    def generation(self) -> int:
        """The new generation. It starts with the first change that a search could notice."""
        generation = read_state(self._db).generation + 1
        write_state(self._db, generation=generation)
        return generation

    def _change(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        self.generation  # noqa: B018
        return self._db.execute(statement, parameters)

    def put_source(self, source: Source) -> int:
        self._db.execute(
            """INSERT INTO sources (name, is_file, stamp, digest, options, problem)
            VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name, is_file) DO UPDATE SET
            stamp = excluded.stamp, digest = excluded.digest, options = excluded.options,
            problem = excluded.problem""",
            tuple(vars(source).values()),
        )
        query = "SELECT id FROM sources WHERE name = ? AND is_file = ?"
        return self._db.execute(query, (source.name, source.is_file)).fetchone()[0]

    def restamp(self, source: Source, before: Source) -> None:
        """Record a visit that read nothing, unless another writer has since changed the source."""
        query = "SELECT digest FROM sources WHERE name = ? AND is_file"
        if (self._db.execute(query, (source.name,)).fetchone() or [""])[0] == before.digest:
            self.put_source(source)

    def remove_source(self, source: Source) -> None:
        statement = "DELETE FROM sources WHERE name = ? AND is_file = ?"
        self._change(statement, source.name, source.is_file)

    def put_documents(self, source: Source, documents: list[Document], chunk: Chunker) -> bool:
        """Store a source's documents; returns whether any changed.

        Those of a file replace all that it had. Others replace only their namesakes.
        """
        source_row = self.put_source(source)
        query = "SELECT document_id, id, digest, position FROM documents WHERE source = ?"
        if source.is_file:
            rows, first = self._db.execute(query, (source_row,)), 0
        else:
            names = each(document.document_id for document in documents)
            rows = self._db.execute(f"{query} AND document_id IN {EACH}", (source_row, names))
            first = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM documents").fetchone()[0]
        stored, changed = {name: rest for name, *rest in rows}, False
        for position, document in enumerate(documents, first):
            layout = json.dumps([document.page_starts, document.headings])
            content = (document.title, json.dumps(document.fields), layout, document.text)
            digest = _digest("\0".join(content))
            row, old_digest, old_position = stored.pop(document.document_id, (None, None, position))
            position = position if source.is_file else old_position
            if digest == old_digest:
                if position != old_position:
                    move = "UPDATE documents SET position = ? WHERE id = ?"
                    self._db.execute(move, (position, row))
                continue
            changed = True
            self._change("DELETE FROM documents WHERE id = ?", row)
            insert = "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
            keys = (source_row, document.document_id, position, digest)
            row = self._change(insert, *keys, *content).lastrowid
            self._db.executemany(
                "INSERT OR IGNORE INTO field_values VALUES (?, ?, ?, ?)",
                [(*field, row) for field in _field_rows(document.fields)],
            )
            self._add_chunks(row, document, chunk)
        if source.is_file and stored:
            changed = True
            gone = each(row for row, *_ in stored.values())
            self._change(f"DELETE FROM documents WHERE id IN {EACH}", gone)
        return changed

    def _add_chunks(self, row: int | None, document: Document, chunker: Chunker) -> None:
        for chunk in chunker(document):
            text = document.text[chunk.start : chunk.end]
            digest = _digest(embedded_text(chunk.lasting_context, text))
            place = (chunk.start, chunk.end, chunk.page, chunk.context)
            self._db.execute(
                "INSERT INTO chunks VALUES (NULL, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?)",
                (row, self.generation, digest, *place, text, chunk.is_listing),
            )

    def use_embedder(self, name: str, revision: str) -> None:
        """Record the model that chunks are about to be cut for."""
        state = read_state(self._db)
        if not state.embedding_model:
            write_state(self._db, embedding_model=name, embedding_revision=revision)
        elif (state.embedding_model, state.embedding_revision) != (name, revision):
            raise LibraryError(f"The library has just moved to {state.embedding_model}. Try again.")

    def switch_embedder(self, name: str, revision: str, chunker: Chunker) -> None:
        """Cut every document anew for this model. Its vectors are then pending."""
        self._change("DELETE FROM chunks")
        write_state(
            self._db, embedding_model=name, embedding_revision=revision, epoch=uuid.uuid4().hex
        )
        self._db.execute(
            "DELETE FROM vectors WHERE model != ?", (read_state(self._db).vector_model,)
        )
        for row, document in records.documents(self._db):
            self._add_chunks(row, document, chunker)

    def put_vectors(
        self, model: str, digests: Sequence[bytes], vectors: Sequence[np.ndarray]
    ) -> int:
        """Returns how many chunks got a vector: none if the library has since changed its model."""
        if model != read_state(self._db).vector_model:
            return 0
        insert = "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)"
        # The plus keeps SQLite from walking every pending chunk to find these.
        mark = "UPDATE chunks SET embedded = ? WHERE digest = ? AND +embedded IS NULL"
        total = 0
        for digest, vector in zip(digests, vectors, strict=True):
            if marked := self._change(mark, self.generation, digest).rowcount:
                self._db.execute(insert, (digest, model, vector.astype("<f4").tobytes()))
            total += marked
        return total

    def reuse_vectors(self) -> None:
        """Give pending chunks the vectors that their text already has."""
        model = read_state(self._db).vector_model
        known = """embedded IS NULL AND EXISTS
            (SELECT 1 FROM vectors v WHERE v.digest = chunks.digest AND v.model = ?)"""
        if self._db.execute(f"SELECT 1 FROM chunks WHERE {known}", (model,)).fetchone():
            self._change(f"UPDATE chunks SET embedded = ? WHERE {known}", self.generation, model)

    def forget_removals(self, generation: int) -> bool:
        """Drop what is left of the chunks removed up to `generation`, which every index has."""
        self._db.execute(
            """DELETE FROM vectors
            WHERE digest IN (SELECT digest FROM removed_chunks WHERE generation <= ?)
            AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.digest = vectors.digest)""",
            (generation,),
        )
        forget = "DELETE FROM removed_chunks WHERE generation <= ?"
        if count := self._db.execute(forget, (generation,)).rowcount:
            write_state(self._db, forgotten=generation)
        return count > 0
