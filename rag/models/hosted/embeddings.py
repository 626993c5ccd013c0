"""Hosted embedders. Each protocol is one POST, so a search imports no SDK and no LangChain."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rag.errors import SettingsError
from rag.models.hosted.endpoint import Endpoint, find_endpoint
from rag.models.hosted.failures import error_text, failure, http_failure, translate
from rag.settings import Settings

# OpenAI takes 2,048 texts and 300,000 tokens a request, and a token is at least one byte.
OPENAI_BATCH_TEXTS = 2048
BATCH_BYTES = 300_000
# The default limit of Text Embeddings Inference, and little enough for a CPU server's timeout.
OTHER_BATCH_TEXTS = 32


class HostedEmbeddings:
    """An embedder behind OpenAI's or Ollama's protocol."""

    def __init__(self, endpoint: Endpoint) -> None:
        import httpx

        from rag.models.hosted.transport import Transport

        self._endpoint = endpoint
        self._client = httpx.Client(
            base_url=endpoint.url, **Transport(endpoint, httpx).client_options()
        )

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row for each text, as the server scaled it. No texts give shape (0, 0)."""
        most = OPENAI_BATCH_TEXTS if self._endpoint.provider == "openai" else OTHER_BATCH_TEXTS
        blocks = [self._embed_batch(batch) for batch in _batches(texts, most)]
        return np.concatenate(blocks) if blocks else np.empty((0, 0), np.float32)

    def _embed_batch(self, texts: list[str]) -> np.ndarray:
        is_ollama = self._endpoint.provider == "ollama"
        reply = self._post("api/embed" if is_ollama else "embeddings", texts)
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            if is_ollama:
                rows = reply["embeddings"]
            else:
                items = sorted(reply["data"], key=lambda item: item.get("index", 0))
                rows = [item["embedding"] for item in items]
            vectors = np.array(rows, np.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and np.isfinite(vectors).all():
                return vectors
        raise failure("garbled", self._endpoint.labels())

    def _post(self, path: str, texts: list[str]) -> Any:
        labels = self._endpoint.labels()
        try:
            response = self._client.post(path, json={"model": self._endpoint.model, "input": texts})
        except Exception as error:
            raise translate(error, labels) or error from None
        try:
            reply = response.json()
        except ValueError:
            reply = response.text
        if not response.is_success:
            raise http_failure(response.status_code, error_text(reply), labels)
        return reply


def load_embeddings(name: str, settings: Settings) -> HostedEmbeddings:
    """Build the embedder called PROVIDER:MODEL. Nothing is sent until it is used."""
    if name.startswith("anthropic:"):
        raise SettingsError(
            "Anthropic has no embedding model. Set RAG_EMBEDDING_MODEL to a local model, "
            "or to one from openai, ollama or openai-compatible."
        )
    return HostedEmbeddings(find_endpoint(name, settings, "embedding"))


def _batches(texts: Sequence[str], most_texts: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        # OpenAI refuses an empty string, and a lone surrogate cannot be sent.
        data = text.encode(errors="replace") or b" "
        if batch and (len(batch) == most_texts or size + len(data) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(data.decode())
        size += len(data)
    if batch:
        yield batch
