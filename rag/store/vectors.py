"""The dense index, on embedded Chroma. It holds only ids and vectors, derived from the catalog.

Embedded Chroma does not see another process's writes, and loses them if it writes after them.
So it is opened and written only under a file lock, and reopened whenever the marker file shows
that someone else has written.
"""

import shutil
import sqlite3
import threading
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from rag.errors import LibraryError
from rag.fingerprint import fingerprint
from rag.progress import log
from rag.store import records
from rag.store.catalog import State, removed_since
from rag.store.marker import Marker, Position

FOLDER = "index-chroma"
COLLECTION = "chunks"
INDEX_VERSION = 1
NOTHING = Position()


class VectorIndex:
    """Get one with `acquire`: Chroma reopens only when every client in the process has closed."""

    _shared: dict[Path, "VectorIndex"] = {}  # noqa: RUF012
    _sharing = threading.Lock()

    def __init__(self, library_folder: Path) -> None:
        self._folder = library_folder / FOLDER
        self.marker = Marker(self._folder, INDEX_VERSION)
        self._seal_path = self._folder / "seal"
        self._file_lock = FileLock(library_folder / "chroma.lock")
        self._lock = threading.Lock()
        self._users = 0
        self._client: Any = None
        self._collection: Any = None
        self._opened_at = NOTHING

    @classmethod
    def acquire(cls, library_folder: Path) -> "VectorIndex":
        with cls._sharing:
            index = cls._shared.setdefault(library_folder, cls(library_folder))
            index._users += 1
            return index

    def release(self) -> None:
        with self._sharing, self._lock:
            self._users -= 1
            if not self._users:
                self._close()
                del self._shared[self._folder.parent]

    def generation(self, state: State) -> int:
        return self.marker.read().usable(state)

    def _open(self, position: Position) -> None:
        import chromadb

        if self._collection is not None and self._opened_at == position:
            return
        self._close()
        if position != NOTHING and not self._is_intact():
            raise ValueError("the graph's files are not as they were written")
        # Chroma would otherwise take its settings, a server's address among them, from `.env`.
        settings = chromadb.Settings(_env_file=None, anonymized_telemetry=False)  # type: ignore[call-arg]
        try:
            self._client = chromadb.PersistentClient(self._folder, settings)
        except Exception:
            # Chroma keeps the half-started system, and would hand it to every later client.
            chromadb.api.client.SharedSystemClient._identifier_to_system.pop(
                str(self._folder), None
            )
            raise
        if position == NOTHING:
            self._collection = self._client.create_collection(
                COLLECTION, configuration={"hnsw": {"space": "ip"}}, embedding_function=None
            )
        else:
            self._collection = self._client.get_collection(COLLECTION, embedding_function=None)
        self._opened_at = position

    def _seal(self) -> bytes:
        """A fingerprint of the graph, which Chroma would search without noticing any damage."""
        return fingerprint(sorted(self._folder.glob("*/*.*"))).encode()

    def _is_intact(self) -> bool:
        return self._seal_path.exists() and self._seal_path.read_bytes() == self._seal()

    def _close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client, self._collection, self._opened_at = None, None, NOTHING

    def search(self, state: State, query: np.ndarray, limit: int) -> tuple[dict[int, float], int]:
        """The nearest chunks, and the generation that they are from.

        That is 0, with no chunks, while the index is being written or cannot be used.
        """
        if not self._lock.acquire(timeout=0.05):
            return {}, 0
        try:
            if self._opened_at == Position.of(state):
                return self._nearest(query, limit), state.generation
            with self._file_lock.acquire(timeout=0.05):
                if not (reached := self.generation(state)):
                    return {}, 0
                self._open(Position(state.epoch, reached))
                return self._nearest(query, limit), reached
        except Timeout:
            return {}, 0
        except Exception as error:  # Chroma reports damage with many types
            log.debug("Chroma failed, so the catalog's vectors are scanned: %s", error)
            if self._opened_at in (NOTHING, self.marker.read()):
                self.marker.erase()
            self._close()
            return {}, 0
        finally:
            self._lock.release()

    def _nearest(self, query: np.ndarray, limit: int) -> dict[int, float]:
        found = self._collection.query(query[None], n_results=limit, include=["distances"])
        pairs = zip(found["ids"][0], found["distances"][0], strict=True)
        return {int(chunk): 1 - distance for chunk, distance in pairs}

    def catch_up(self, db: sqlite3.Connection, state: State) -> None:
        """Bring the index to the catalog's generation. The caller holds the write lock."""
        with self._lock, self._file_lock:
            reached = self.generation(state) if self._is_intact() else 0
            if reached == state.generation:
                return
            for start in dict.fromkeys([reached, 0]):  # if an update fails, rebuild
                try:
                    self._update(db, state, start)
                    return
                except Exception as error:
                    self._close()
                    if not start:
                        message = f"Cannot write the index {self._folder}: {error}"
                        raise LibraryError(message) from error

    def _update(self, db: sqlite3.Connection, state: State, reached: int) -> None:
        if not reached:
            self._close()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._open(Position(state.epoch, reached) if reached else NOTHING)
        # A write that is cut short can damage Chroma, so until the end it counts as missing.
        self.marker.erase()
        removed = [str(chunk) for chunk in removed_since(db, reached)] if reached else []
        for start in range(0, len(removed), records.VECTOR_BATCH):
            self._collection.delete(removed[start : start + records.VECTOR_BATCH])
        for chunks, vectors in records.vectors(db, state, since=reached):
            self._collection.add([str(chunk) for chunk in chunks], vectors)
        self._opened_at = Position.of(state)
        self._seal_path.write_bytes(self._seal())
        self.marker.write(self._opened_at)
