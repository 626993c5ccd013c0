"""A library as a LangChain retriever."""

from dataclasses import fields
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor
from pydantic import SkipValidation

from rag.documents import Hit, page_of
from rag.library import Library
from rag.retrieval.filters import Where
from rag.retrieval.search import Mode

HIT_METADATA = [field.name for field in fields(Hit) if field.name != "text"]


class LibraryRetriever(BaseRetriever):
    """`k`, `mode`, `where` and `per_document` can also be given to each `invoke`."""

    library: Library
    k: SkipValidation[int] = 4
    mode: SkipValidation[Mode] = "hybrid"
    where: SkipValidation[Where | None] = None
    per_document: bool = False

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **overrides: Any
    ) -> list[Document]:
        names = ("k", "mode", "where", "per_document")
        options = {name: overrides.get(name, getattr(self, name)) for name in names}
        return [to_document(hit) for hit in self.library.search(query, **options)]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **overrides: Any
    ) -> list[Document]:
        return await run_in_executor(
            None,
            self._get_relevant_documents,
            query,
            run_manager=run_manager.get_sync(),
            **overrides,
        )


def to_document(hit: Hit) -> Document:
    """The metadata are the hit's attributes, and beside them the fields that do not clash."""
    own = {name: getattr(hit, name) for name in HIT_METADATA}
    return Document(hit.text, metadata=hit.fields | own)


def to_hit(document: Document) -> Hit:
    """The reverse, which also takes the documents of any other retriever."""
    metadata, text = document.metadata, document.page_content
    if all(name in metadata for name in HIT_METADATA):
        return Hit(text, **{name: metadata[name] for name in HIT_METADATA})
    source = str(metadata.get("source", ""))
    document_id = str(document.id or metadata.get("document_id") or source)
    return Hit(text, 0.0, source, page_of(metadata), document_id, {}, "", 0, len(text))
