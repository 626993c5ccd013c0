"""Reads sources, documents, chunks and vectors out of the catalog."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rag.documents import Document, Heading, Hit, Skipped
from rag.store.catalog import EACH, State, each

VECTOR_BATCH = 2000  # under Chroma's largest batch, 5,461
COUNTED = {
    "sources": "sources WHERE digest != '' OR NOT is_file",
    "documents": "documents",
    "chunks": "chunks",
    "pending": "chunks WHERE embedded IS NULL",
}


@dataclass(frozen=True)
class Source:
    name: str
    is_file: bool = True
    stamp: str = ""
    digest: str = ""
    options: str = "{}"
    problem: str | None = None

    @property
    def has_documents(self) -> bool:
        """False for a file that has never been readable."""
        return bool(self.digest) or not self.is_file


def sources(db: sqlite3.Connection) -> list[Source]:
    rows = db.execute("SELECT name, is_file, stamp, digest, options, problem FROM sources")
    return [Source(name, bool(is_file), *rest) for name, is_file, *rest in rows]


def skipped(db: sqlite3.Connection, among: Iterable[str] | None) -> list[Skipped]:
    query = "SELECT name, problem FROM sources WHERE problem IS NOT NULL"
    rows = (
        db.execute(query)
        if among is None
        else db.execute(f"{query} AND name IN {EACH}", (each(among),))
    )
    return [Skipped(*row) for row in rows]


def documents(
    db: sqlite3.Connection, condition: str = "1", parameters: Sequence[Any] = ()
) -> Iterator[tuple[int, Document]]:
    """Each matching document, with its row id."""
    rows = db.execute(
        f"""SELECT d.id, s.name, d.document_id, d.text, d.title, d.fields, d.layout
        FROM documents d JOIN sources s ON s.id = d.source
        WHERE {condition} ORDER BY s.name, s.id, d.position""",
        parameters,
    )
    for row, source, document_id, text, title, fields, layout in rows:
        pages, headings = json.loads(layout)
        outline = tuple(Heading(*heading) for heading in headings)
        yield (
            row,
            Document(source, document_id, text, title, json.loads(fields), tuple(pages), outline),
        )


def hits(db: sqlite3.Connection, scores: dict[int, float]) -> list[tuple[Hit, str]]:
    """Those of the chunks that still exist, in the same order, with their files' digests."""
    rows = db.execute(
        f"""SELECT c.id, s.digest, c.text, s.name, c.page, d.document_id, d.fields, c.context,
        c.start, c.end
        FROM chunks c JOIN documents d ON d.id = c.document JOIN sources s ON s.id = d.source
        WHERE c.id IN {EACH}""",
        (each(scores),),
    )
    found = {
        chunk: (Hit(text, scores[chunk], source, page, name, json.loads(fields), *place), digest)
        for chunk, digest, text, source, page, name, fields, *place in rows
    }
    return [found[chunk] for chunk in scores if chunk in found]


def listing_chunks(db: sqlite3.Connection) -> set[int]:
    return {chunk for (chunk,) in db.execute("SELECT id FROM chunks WHERE is_listing")}


def pending_chunks(db: sqlite3.Connection, among: Sequence[int]) -> set[int]:
    """Those of the chunks that have no vector yet."""
    query = "SELECT id FROM chunks WHERE embedded IS NULL"
    if not db.execute(query).fetchone():
        return set()
    return {chunk for (chunk,) in db.execute(f"{query} AND id IN {EACH}", (each(among),))}


def pending_texts(db: sqlite3.Connection, limit: int) -> dict[bytes, tuple[str, str]]:
    """The context and text of the next chunks to embed, by their digest."""
    query = "SELECT digest, context, text FROM chunks WHERE embedded IS NULL LIMIT ?"
    return {digest: (context, text) for digest, context, text in db.execute(query, (limit,))}


def vectors(
    db: sqlite3.Connection, state: State, since: int = 0, among: Sequence[int] | None = None
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Batches of chunk ids and their vectors, for chunks embedded after generation `since`."""
    query = """SELECT c.id, v.vector FROM chunks c
        CROSS JOIN vectors v ON v.digest = c.digest AND v.model = ? WHERE c.embedded > ?"""
    if among is None:
        rows = db.execute(query, (state.vector_model, since))
    else:
        # The plus keeps SQLite from walking every embedded chunk to find these.
        query = query.replace("c.embedded", "+c.embedded")
        rows = db.execute(f"{query} AND c.id IN {EACH}", (state.vector_model, since, each(among)))
    while batch := rows.fetchmany(VECTOR_BATCH):
        matrix = np.frombuffer(b"".join(vector for _, vector in batch), dtype="<f4")
        yield [chunk for chunk, _ in batch], matrix.reshape(len(batch), -1)


def count(db: sqlite3.Connection, what: str) -> Any:
    return db.execute(f"SELECT count(*) FROM {COUNTED[what]}").fetchone()[0]
