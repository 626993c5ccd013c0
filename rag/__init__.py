"""Concord: cited answers about your own documents. Names are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rag.errors import RagError

if TYPE_CHECKING:
    from rag.answering.answer import Answer, Citation
    from rag.chain import build_chain
    from rag.documents import Document, Hit
    from rag.library import Library

_HOMES = {
    "Answer": "rag.answering.answer",
    "Citation": "rag.answering.answer",
    "Document": "rag.documents",
    "Hit": "rag.documents",
    "Library": "rag.library",
    "build_chain": "rag.chain",
}

__all__ = ["Answer", "Citation", "Document", "Hit", "Library", "RagError", "build_chain"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
