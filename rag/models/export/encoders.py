"""Exports of encoders: one unpadded text in, one array out."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer

from rag.models.encoder import Encoder, model_inputs
from rag.models.export.graph import noting_input_peaks, plain_tokenizer, quantise, write_graph
from rag.models.export.probes import CALIBRATION_TEXT, PASSAGES, QUESTIONS

# Longer inputs cost the square of their length, and blur what a vector stands for.
LONGEST_WINDOW = 2048


class _Network(torch.nn.Module):
    def __init__(self, model: Any, role: str, has_token_types: bool) -> None:
        super().__init__()
        self.model, self.role, self.has_token_types = model, role, has_token_types

    def forward(
        self, input_ids: torch.Tensor, token_type_ids: torch.Tensor | None = None
    ) -> torch.Tensor:
        inputs = {"input_ids": input_ids}
        if self.has_token_types and token_type_ids is not None:
            inputs["token_type_ids"] = token_type_ids
        if self.role == "embedder":
            return self.model(inputs)["sentence_embedding"]
        output = self.model(**inputs)
        if self.role == "reader":
            return torch.stack([output.start_logits, output.end_logits], dim=-1)
        return output.logits


class _EncoderExport:
    variants: tuple[str, ...] = ("int8", "int8-rotated", "float32")
    network: _Network
    tokenizer: Tokenizer
    probes: list[Encoding]
    window: int

    def write(self, variant: str, graph: Path) -> None:
        network = copy.deepcopy(self.network)
        sample = self.tokenizer.encode(CALIBRATION_TEXT)
        sample.truncate(self.window)
        with noting_input_peaks(network):
            network(*map(torch.tensor, model_inputs(sample).values()))
        quantise(network, variant)
        example = model_inputs(self.probes[-1])
        if not network.has_token_types:
            del example["token_type_ids"]
        write_graph(
            network,
            tuple(map(torch.tensor, example.values())),
            graph,
            input_names=list(example),
            dynamic_shapes=[{1: torch.export.Dim.DYNAMIC} for _ in example],
        )


class EmbedderExport(_EncoderExport):
    """A sentence-transformers model, with its own pooling and prompts."""

    tolerance = 0.015  # of cosine distance

    def __init__(self, source: str) -> None:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(source, device="cpu", model_kwargs={"dtype": torch.float32})
        self.tokenizer = plain_tokenizer(model.tokenizer)
        self.window = int(min(model.max_seq_length or LONGEST_WINDOW, LONGEST_WINDOW))
        query, document = (
            next(
                filter(None, map(model.prompts.get, (*names, model.default_prompt_name or ""))), ""
            )
            for names in (["query"], ["document", "passage", "corpus"])
        )
        self.details = {"query_prompt": query, "document_prompt": document}
        names = getattr(model.tokenizer, "model_input_names", ())
        self.network = _Network(model, "embedder", "token_type_ids" in names)
        texts = [query + text for text in QUESTIONS] + [document + text for text in PASSAGES]
        self.probes = self.tokenizer.encode_batch(texts)
        for probe in self.probes:
            probe.truncate(self.window)
        self.expected = np.vstack(
            [
                model.encode_query(QUESTIONS, prompt=query, normalize_embeddings=True),
                model.encode_document(PASSAGES, prompt=document, normalize_embeddings=True),
            ]
        )

    def error(self, graph: Path) -> float:
        found = np.array(Encoder(graph).run(self.probes))
        cosines = (found * self.expected).sum(axis=1) / np.linalg.norm(found, axis=1)
        return float(1 - cosines.mean())


class PairModelExport(_EncoderExport):
    """A cross-encoder or a span reader, which read two texts at once."""

    tolerance = 0.04  # of the spread of the scores

    def __init__(self, source: str, role: str) -> None:
        import transformers

        loader: Any = (
            transformers.AutoModelForQuestionAnswering
            if role == "reader"
            else transformers.AutoModelForSequenceClassification
        )
        model, loading = loader.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError("it was not trained for this task")
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source)
        self.tokenizer = plain_tokenizer(tokenizer)
        self.window = min(tokenizer.model_max_length, model.config.max_position_embeddings, 512)
        self.details = {"labels": [label for _, label in sorted(model.config.id2label.items())]}
        self.network = _Network(model, role, "token_type_ids" in tokenizer.model_input_names)
        pairs = [(question, text) for question in QUESTIONS[::2] for text in PASSAGES]
        self.probes = self.tokenizer.encode_batch(pairs)
        outputs = [self.network(*map(torch.tensor, model_inputs(p).values())) for p in self.probes]
        self.expected = np.concatenate([output.numpy().ravel() for output in outputs])

    def error(self, graph: Path) -> float:
        found = np.concatenate([output.ravel() for output in Encoder(graph).run(self.probes)])
        return float(np.abs(found - self.expected).mean() / self.expected.std())
