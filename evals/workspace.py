"""Where evaluations keep their indexes between runs, apart from the user's own library."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.retrievers import BaseRetriever

from evals import stock
from rag.documents import Document
from rag.library import Library
from rag.progress import track
from rag.settings import Settings, load_settings


def _folder(settings: Settings, *identity: object) -> Path:
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    return settings.cache / "evals" / name


def library_for(
    data: Path, parent: Path | None = None, part: str = "", **overrides: Any
) -> Library:
    """A library for one data set under the settings, so that a later run embeds nothing."""
    settings = load_settings(**overrides)
    made_with = (settings.embedding_model, settings.precision, settings.chunk_tokens)
    folder = _folder(settings, str(data.resolve()), part, *made_with)
    return Library(parent / f"eval-{folder.name}" if parent else folder, **overrides)


def stock_retrievers(
    documents: Sequence[Document], settings: Settings, k: int
) -> dict[str, BaseRetriever]:
    chunks = stock.split([stock.as_document(d.document_id, d.title, d.text) for d in documents])
    folder = _folder(settings, "stock", [(c.page_content, c.metadata) for c in chunks])
    finished = folder / "finished"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
    store = stock.open_store(folder, stock.embeddings())
    if not finished.exists():
        with track("Indexing with the stock stack", len(chunks), "chunks") as job:
            for start in range(0, len(chunks), 512):
                stock.add(store, step := chunks[start : start + 512])
                job.advance(len(step))
        finished.touch()
    return stock.retrievers(store, chunks, k)
