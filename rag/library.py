"""A library: one folder of documents that can be searched."""

import os
import shlex
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from rag.documents import Document, Hit, Skipped
from rag.errors import LibraryError
from rag.models import hosted
from rag.models.embedder import Embedder, load_embedder
from rag.retrieval.filters import Where, compile_filter, field_kinds, field_names
from rag.retrieval.search import Mode, Searcher
from rag.settings import load_settings
from rag.store import records
from rag.store.catalog import State, read_state
from rag.store.schema import FORMAT_VERSION
from rag.store.storage import Storage

if TYPE_CHECKING:
    from rag.retrieval.retriever import LibraryRetriever


@dataclass(frozen=True)
class Status:
    library: str
    format_version: int
    embedding_model: str | None
    embedding_revision: str | None
    sources: int
    documents: int
    chunks: int
    pending: int
    fields: dict[str, list[str]]  # the kinds of value that each field holds
    skipped: list[Skipped]


class Library:
    """Creates or opens the library in `path`. Keyword arguments override the settings.

    It can be shared between threads, and several processes can have one folder open.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self.settings = load_settings(**settings | {"library": path or settings.get("library")})
        self.path = self.settings.library.resolve()
        self.storage = Storage(self.path)
        self.background = ThreadPoolExecutor(1, thread_name_prefix="library")
        self.stopping = threading.Event()  # tells the work in the background to end early
        self.searcher = Searcher(self.storage, self.settings, self.embedder)
        self._embedder: Embedder | None = None
        self._is_open = True
        try:
            self._embedding_model(self.storage.catalog.state())
        except LibraryError:
            self.close()
            raise

    def search(
        self,
        query: str,
        k: int = 10,
        mode: Mode = "hybrid",
        where: Where | None = None,
        per_document: bool = False,
    ) -> list[Hit]:
        """The `k` best chunks among the documents that match `where`, best first."""
        return self.searcher.search(query, k, mode, where, per_document)

    def as_retriever(
        self,
        k: int = 4,
        mode: Mode = "hybrid",
        where: Where | None = None,
        per_document: bool = False,
    ) -> "LibraryRetriever":
        from rag.retrieval.retriever import LibraryRetriever

        return LibraryRetriever(
            library=self, k=k, mode=mode, where=where, per_document=per_document
        )

    def documents(self, where: Where | None = None) -> list[Document]:
        with self.storage.catalog.reading() as db:
            return [document for _, document in records.documents(db, *compile_filter(db, where))]

    def sources(self) -> list[str]:
        with self.storage.catalog.reading() as db:
            return sorted({source.name for source in records.sources(db) if source.has_documents})

    def skipped(self, among: Iterable[str] | None = None) -> list[Skipped]:
        """The files that could not be read when last tried."""
        with self.storage.catalog.reading() as db:
            return records.skipped(db, among)

    def is_empty(self) -> bool:
        with self.storage.catalog.reading() as db:
            return not db.execute("SELECT 1 FROM chunks").fetchone()

    def pending(self) -> int:
        """How many chunks are found by keyword but have no vector yet."""
        with self.storage.catalog.reading() as db:
            return records.count(db, "pending")

    def status(self) -> Status:
        with self.storage.catalog.reading() as db:
            state = read_state(db)
            return Status(
                library=str(self.path),
                format_version=FORMAT_VERSION,
                embedding_model=state.embedding_model or None,
                embedding_revision=state.embedding_revision or None,
                **{name: records.count(db, name) for name in records.COUNTED},
                fields={name: field_kinds(db, name) for name in field_names(db)},
                skipped=self.skipped(),
            )

    def embedder(self, state: State | None = None) -> Embedder:
        """The model that the library's vectors are from, loaded on first use."""
        state = state or self.storage.catalog.state()
        name, revision = self._embedding_model(state), state.embedding_revision or None
        embedder = self._embedder
        if embedder is None or embedder.name != name or revision not in (None, embedder.revision):
            if hosted.is_hosted(name) and not self._names_embedder:
                raise LibraryError(
                    f"The library {self.path} was built with the hosted model {name}, which is "
                    f"used only when named. Set RAG_EMBEDDING_MODEL={name}."
                )
            embedder = load_embedder(name, self.settings, revision)
            if revision not in (None, embedder.revision):
                raise self._mismatch(f"other weights of {name}", name)
            self._embedder = embedder
        return embedder

    @property
    def _names_embedder(self) -> bool:
        return "embedding_model" in self.settings.model_fields_set

    def _embedding_model(self, state: State) -> str:
        asked, stored = self.settings.embedding_model, state.embedding_model
        if stored and self._names_embedder and asked != stored:
            raise self._mismatch(stored, asked)
        return stored or asked

    def _mismatch(self, stored: str, asked: str) -> LibraryError:
        command = shlex.join(["rag", "reembed", asked, "--library", str(self.path)])
        return LibraryError(
            f"The library {self.path} was built with {stored}, not with the embedding model that "
            f"is now set, {asked}. Change RAG_EMBEDDING_MODEL back, or re-embed it: {command}"
        )

    def close(self, wait: bool = True) -> None:
        """With `wait=False`, embedding in the background is left for the next ingest to finish."""
        if not wait:
            self.stopping.set()
        if self._is_open:
            self._is_open = False
            self.background.shutdown()
            self.storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.close(wait=error_type is None)

    def __repr__(self) -> str:
        return f"Library({str(self.path)!r})"
