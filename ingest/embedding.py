"""Gives vectors to the chunks that lack one, and moves a library to another embedding model."""

import os
from typing import Any

from ingest.chunking import Chunker
from rag.errors import SettingsError
from rag.library import Library, Status
from rag.models.embedder import load_embedder
from rag.models.hosted import is_hosted
from rag.progress import track
from rag.settings import load_settings
from rag.store import records
from rag.store.catalog import read_state
from rag.store.changes import embedded_text
from rag.store.storage import Storage

STEP_CHUNKS = 64  # between updates of the progress bar
SAVE_CHUNKS = 1024  # the most work that a stopped ingest loses


def embed_pending(library: Library) -> None:
    """No lock is held while the model runs, so searches and other writers go on."""
    storage = library.storage
    with storage.changing() as changes:
        changes.reuse_vectors()
    if total := library.pending():
        library.embedder()
        with track("Embedding", total, "chunks") as job:
            while True:
                with storage.catalog.reading() as db:
                    state, pending = read_state(db), records.pending_texts(db, SAVE_CHUNKS)
                if not pending:
                    break
                embedder, vectors = library.embedder(state), []
                texts = [embedded_text(*parts) for parts in pending.values()]
                for start in range(0, len(texts), STEP_CHUNKS):
                    if library.stopping.is_set():
                        return
                    step = texts[start : start + STEP_CHUNKS]
                    vectors += list(embedder.embed_documents(step, job_size=total))
                    job.advance(len(step))
                with storage.changing() as changes:
                    marked = changes.put_vectors(state.vector_model, list(pending), vectors)
                job.advance(marked - len(texts))  # chunks with equal text share a vector
                storage.update_indexes()
    storage.finish()


def reembed(
    path: str | os.PathLike[str] | None = None, embedding_model: str | None = None, **settings: Any
) -> Status:
    """Cut and embed a library's stored text anew with a model. No file is read."""
    chosen = load_settings(library=path, embedding_model=embedding_model, **settings)
    storage = Storage(chosen.library.resolve())
    try:
        is_named = "embedding_model" in chosen.model_fields_set
        stored = storage.catalog.state().embedding_model
        name = stored if stored and not is_named else chosen.embedding_model
        if is_hosted(name) and not is_named:
            raise SettingsError(f"A hosted model is used only when named: rag reembed {name}")
        embedder = load_embedder(name, chosen)
        embedder.embed_query("test")  # a model that does not work must not cost the old vectors
        with track("Cutting the documents anew"), storage.changing() as changes:
            changes.switch_embedder(name, embedder.revision, Chunker(embedder, chosen.chunk_tokens))
    finally:
        storage.close()
    with Library(chosen.library, embedding_model=name, **settings) as library:
        embed_pending(library)
        return library.status()
