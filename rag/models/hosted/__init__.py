"""Chat models and embedders behind an HTTP API, named PROVIDER:MODEL.

Importing this package is cheap: LangChain and the SDKs load only when a model does.
"""

from rag.models.hosted.chat import load_chat
from rag.models.hosted.embeddings import HostedEmbeddings, load_embeddings
from rag.models.hosted.endpoint import is_hosted
from rag.models.hosted.streaming import stream_text

__all__ = ["HostedEmbeddings", "is_hosted", "load_chat", "load_embeddings", "stream_text"]
