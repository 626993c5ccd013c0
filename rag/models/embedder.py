"""Texts to unit vectors, from a tuned local model, a GPU or a hosted service."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from rag.models import hosted, hub, tuned
from rag.models.devices import pick_device
from rag.models.encoder import shared_encoder
from rag.once import once
from rag.settings import Settings

Span = tuple[int, int]

GPU_WORTH_TEXTS = 2000  # fewer are done on the CPU before PyTorch has started
MULTILINGUAL_VOCABULARY = 100_000  # English models have 30,000 to 50,000 tokens
HOSTED_WINDOW = 512  # the smallest among the usual hosted embedders
# A hosted model's tokenizer is unknown, so these pieces are on the small side of any.
HOSTED_TOKEN = re.compile(r"[A-Za-z]{1,5}|\S")


class Embedder(ABC):
    name: str
    revision: str
    window: int  # the most tokens of text in one input
    is_multilingual: bool

    @abstractmethod
    def token_spans(self, text: str) -> list[Span]:
        """Where each of the text's tokens starts and ends."""

    @abstractmethod
    def _embed(self, texts: Sequence[str], is_query: bool, job_size: int) -> np.ndarray: ...

    def embed_query(self, query: str) -> np.ndarray:
        """The vector of as much of the query as fits the window."""
        query = unicodedata.normalize("NFKC", query)  # full-width letters, as some keyboards type
        if len(query.encode()) > self.window:
            spans = self.token_spans(query[: self.window * 20])[: self.window]
            query = query[: spans[-1][1]] if spans else ""
        return _unit(self._embed([query], True, 1))[0]

    def embed_documents(self, texts: Sequence[str], job_size: int = 0) -> np.ndarray:
        """`job_size` is the number of texts in the whole job that these belong to."""
        return _unit(self._embed(texts, False, job_size))


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)


class LocalEmbedder(Embedder):
    def __init__(self, model: tuned.TunedModel, device: str) -> None:
        self._model, self._device = model, device
        self._tokenizer = model.tokenizer()
        details = model.card.details
        self._prompts = {True: details["query_prompt"], False: details["document_prompt"]}
        self.name, self.revision = model.name, model.card.revision
        overhead = max(len(self._tokenizer.encode(prompt)) for prompt in self._prompts.values())
        self.window = model.card.window - overhead
        self.is_multilingual = self._tokenizer.get_vocab_size() >= MULTILINGUAL_VOCABULARY

    def token_spans(self, text: str) -> list[Span]:
        return self._tokenizer.encode(text, add_special_tokens=False).offsets

    def _embed(self, texts: Sequence[str], is_query: bool, job_size: int) -> np.ndarray:
        prompt = self._prompts[is_query]
        stays_on_cpu = self._device == "auto" and job_size < GPU_WORTH_TEXTS
        device = "cpu" if stays_on_cpu else pick_device(self._device)
        if device != "cpu" or self._model.card.variant == "torch":
            model = _sentence_transformer(self.name, self.revision, device)
            encode = model.encode_query if is_query else model.encode_document
            return encode(list(texts), prompt=prompt, show_progress_bar=False).astype(np.float32)
        inputs = [prompt + text for text in texts]
        if len(inputs) == 1:
            encodings = [self._tokenizer.encode(inputs[0])]
        else:
            encodings = self._tokenizer.encode_batch_fast(inputs)
        for encoding in encodings:
            # Chunks are cut to fit. This only keeps a caller's longer text from crashing a model.
            encoding.truncate(self._model.card.window)
        return np.array(shared_encoder(self._model.folder / tuned.GRAPH_FILE).run(encodings))


@once
def _sentence_transformer(name: str, revision: str, device: str) -> Any:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(hub.fetch(name, revision).folder), device=device)
    return model.float() if device == "cpu" else model


class HostedEmbedder(Embedder):
    revision = "hosted"
    window = HOSTED_WINDOW
    is_multilingual = True

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._service = hosted.load_embeddings(name, settings)

    def token_spans(self, text: str) -> list[Span]:
        return [match.span() for match in HOSTED_TOKEN.finditer(text)]

    def _embed(self, texts: Sequence[str], is_query: bool, job_size: int) -> np.ndarray:
        return self._service.embed(texts)


def load_embedder(name: str, settings: Settings, revision: str | None = None) -> Embedder:
    if hosted.is_hosted(name):
        return HostedEmbedder(name, settings)
    return LocalEmbedder(tuned.load(name, "embedder", settings, revision), settings.device)
