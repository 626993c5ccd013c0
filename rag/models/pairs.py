"""Models that read two texts at once: the reranker, the span reader and the entailment model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from tokenizers import Encoding

from rag.errors import ModelError
from rag.models import tuned
from rag.models.encoder import shared_encoder
from rag.settings import Settings

SPECIAL_TOKENS = 4
LONGEST_SPAN = 30  # tokens


@dataclass(frozen=True)
class Span:
    start: int  # characters
    end: int
    margin: float  # how far the reader prefers it to "no answer", in logits


class _PairModel:
    role: tuned.Role

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        model = tuned.load(name, self.role, settings)
        self._tokenizer, self._card = model.tokenizer(), model.card
        self._encoder = shared_encoder(model.folder / tuned.GRAPH_FILE)

    def _run(
        self, pairs: Sequence[tuple[str, str]], short_first: bool = True
    ) -> list[list[tuple[Encoding, Encoding, np.ndarray]]]:
        """Each pair is a short text and a long one, read in overlapping windows if need be.

        Returns, for each of a pair's windows: the long text's part, the input, and the output.
        """
        windows = []
        for number, (short_text, long_text) in enumerate(pairs):
            short = self._tokenizer.encode(short_text, add_special_tokens=False)
            long = self._tokenizer.encode(long_text, add_special_tokens=False)
            short.truncate(self._card.window // 3)
            room = self._card.window - len(short) - SPECIAL_TOKENS
            long.truncate(room, stride=room // 5)
            for part in [long, *long.overflowing]:
                halves = (short, part) if short_first else (part, short)
                windows.append((number, part, self._tokenizer.post_process(*halves)))
        outputs = self._encoder.run([joined for _, _, joined in windows])
        grouped: list[list[tuple[Encoding, Encoding, np.ndarray]]] = [[] for _ in pairs]
        for (number, part, joined), output in zip(windows, outputs, strict=True):
            grouped[number].append((part, joined, output))
        return grouped


class Reranker(_PairModel):
    role = "classifier"

    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text."""
        results = self._run([(question, text) for text in texts])
        return [max(float(output[-1]) for *_, output in windows) for windows in results]


class Entailment(_PairModel):
    role = "classifier"

    def judge(self, claim: str, premises: Sequence[str]) -> list[tuple[float, float]]:
        """For each premise, the probabilities that it entails and that it contradicts the claim."""
        labels = [label.lower() for label in self._card.details["labels"]]
        entails = np.array([label.startswith("entail") for label in labels])
        contradicts = np.array([label.startswith("contradict") for label in labels])
        if not entails.any():
            raise ModelError(f"{self.name} has no entailment label. Name an NLI model.")
        verdicts = []
        for windows in self._run([(claim, premise) for premise in premises], short_first=False):
            odds = np.exp([output - output.max() for *_, output in windows])
            chances = odds / odds.sum(axis=1, keepdims=True)
            verdicts.append(max((float(c @ entails), float(c @ contradicts)) for c in chances))
        return verdicts


class Reader(_PairModel):
    role = "reader"

    def spans(self, question: str, texts: Sequence[tuple[str, str]]) -> list[Span]:
        """The likeliest answer in each text. A text comes after a prefix, which is only context."""
        results = self._run([(question, prefix + text) for prefix, text in texts])
        spans = []
        for (prefix, text), windows in zip(texts, results, strict=True):
            best = max((_best_span(*w, len(prefix)) for w in windows), key=lambda s: s.margin)
            rest_of_word = re.match(r"[^\W_]{0,20}", text[best.end :])
            spans.append(replace(best, end=best.end + len(rest_of_word[0] if rest_of_word else "")))
        return spans


def _best_span(part: Encoding, joined: Encoding, logits: np.ndarray, skip: int) -> Span:
    offsets = np.array(part.offsets).reshape(-1, 2) - skip
    rows = np.flatnonzero(np.array(joined.special_tokens_mask) == 0)[-len(offsets) :]
    allowed = offsets[:, 1] > 0
    if not allowed.any():
        return Span(0, 0, -20.0)
    offsets, (starts, ends) = offsets[allowed], logits[rows[allowed]].T
    scores = starts[:, None] + ends[None, :]
    is_span = np.triu(np.tril(np.ones_like(scores, dtype=bool), LONGEST_SPAN))
    first, last = np.unravel_index(np.where(is_span, scores, -np.inf).argmax(), scores.shape)
    margin = float(scores[first, last] - logits[0].sum())
    return Span(max(int(offsets[first, 0]), 0), int(offsets[last, 1]), margin)
