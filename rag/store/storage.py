"""A library's folder: the catalog, the two indexes, and the lock that orders their writers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from rag.errors import LibraryError
from rag.progress import track
from rag.store.catalog import Catalog, State, read_state
from rag.store.changes import Changes
from rag.store.keywords import KeywordIndex
from rag.store.marker import Position
from rag.store.vectors import VectorIndex


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.catalog = Catalog(folder)
        self.keywords = KeywordIndex(folder)
        self.vectors = VectorIndex.acquire(folder)
        self._write_lock = FileLock(folder / "write.lock")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            try:
                self._write_lock.acquire(timeout=2)
            except TimeoutError:
                with track("Waiting for another writer of this library"):
                    self._write_lock.acquire()
        except OSError as error:
            raise LibraryError(f"Cannot write to the library {self.folder}: {error}") from error
        try:
            yield
        finally:
            self._write_lock.release()

    @contextmanager
    def changing(self) -> Iterator[Changes]:
        """One transaction, after which the keyword index is brought up to date."""
        with self._locked():
            with self.catalog.writing() as db:
                yield Changes(db)
            with self.catalog.reading() as db:
                self.keywords.catch_up(db, read_state(db))

    def update_indexes(self, purge: bool = False) -> State:
        with self._locked(), self.catalog.reading() as db:
            state = read_state(db)
            self.keywords.catch_up(db, state, purge)
            self.vectors.catch_up(db, state)
        return state

    def finish(self) -> None:
        """Update the indexes, and wipe what is left of removed text from every file."""
        with self._locked():
            state = self.update_indexes(purge=True)
            with self.catalog.writing() as db:
                had_removals = Changes(db).forget_removals(state.generation)
            if had_removals:
                self.catalog.empty_log()

    def repair(self, state: State, with_vectors: bool) -> None:
        """Rebuild an index that is missing or that a stopped writer left behind.

        While another writer is at work this is left to it, so a search never waits for one.
        """
        view = self.keywords.view(state)
        behind = not view or view.position != Position.of(state)
        lost = with_vectors and not self.vectors.generation(state)
        if state.generation and (behind or lost):
            with suppress(OSError), self._write_lock.acquire(timeout=0):
                self.update_indexes()

    def close(self) -> None:
        self.catalog.close()
        self.vectors.release()
