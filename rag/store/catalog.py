"""The SQLite catalog, a library's only source of truth: opening it, and its transactions."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rag.errors import LibraryError
from rag.store.schema import FORMAT_VERSION, TABLES

CATALOG_FILE = "catalog.sqlite"
BUSY_SECONDS = 600
# Binds a list of any length as one parameter: `WHERE id IN {EACH}`, with `each(ids)`.
EACH = "(SELECT value FROM json_each(?))"


def each(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


@dataclass(frozen=True)
class State:
    """What the `meta` table holds."""

    generation: int  # grows with every change
    epoch: str  # an index from another epoch is of no use
    forgotten: int  # removals up to this generation are no longer listed
    embedding_model: str = ""
    embedding_revision: str = ""

    @property
    def vector_model(self) -> str:
        return f"{self.embedding_model}@{self.embedding_revision}"


def read_state(db: sqlite3.Connection) -> State:
    return State(**dict(db.execute("SELECT key, value FROM meta")))


def write_state(db: sqlite3.Connection, **values: str | int) -> None:
    db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())


def removed_since(db: sqlite3.Connection, generation: int) -> list[int]:
    rows = db.execute("SELECT id FROM removed_chunks WHERE generation > ?", (generation,))
    return [chunk for (chunk,) in rows]


class Catalog:
    """Safe to share between threads: each transaction borrows a connection of its own."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / CATALOG_FILE
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        with self._explaining():
            folder.mkdir(parents=True, exist_ok=True)
        with self.reading() as db:
            version = _format_version(db)
        if version > FORMAT_VERSION:
            self.close()
            raise LibraryError(
                f"The library {folder} has format {version}, and this Concord reads up to "
                f"{FORMAT_VERSION}. Upgrade Concord."
            )
        if not version:
            self._create()

    def _create(self) -> None:
        from filelock import FileLock

        lock = FileLock(self._path.with_name("create.lock"))
        with self._explaining(), lock, closing(self._connect()) as db:
            if not _format_version(db):
                db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {TABLES}")
                write_state(db, generation=0, forgotten=0, epoch=uuid.uuid4().hex)
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                db.commit()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        return db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise LibraryError(
                f"Cannot use the library {self._path.parent}: {error}. Check that it is a library "
                "folder which you may write to, and that the disk has room."
            ) from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise LibraryError(f"The library {self._path.parent} is closed. Open it again.")
        with self._explaining():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                with db:
                    db.execute(begin)
                    yield db
            finally:
                self._idle.append(db)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """A view that no writer changes while it lasts."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("BEGIN IMMEDIATE")

    def state(self) -> State:
        with self.reading() as db:
            return read_state(db)

    def empty_log(self) -> None:
        """The write-ahead log keeps old pages, and so removed text, until it is emptied."""
        with self._explaining(), closing(self._connect()) as db:
            db.executescript("PRAGMA busy_timeout = 10000; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()


def _format_version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]
