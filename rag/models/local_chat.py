"""The local model as a LangChain chat model."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field

from rag.models.generation import LogitsProcessor, TextGenerator, load_generator
from rag.settings import Settings, load_settings

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WORD_BONUS, PHRASE_BONUS = 1.0, 1.5  # logits
ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


class LocalChatModel(BaseChatModel):
    """Greedy and streaming. The weights are loaded, and if need be downloaded, on first use.

    A call also takes `max_tokens`, and a `logits_processor` that can constrain each token.
    """

    model: str = DEFAULT_MODEL
    max_tokens: int = 300
    logits_processor: LogitsProcessor | None = Field(default=None, exclude=True, repr=False)
    settings: Settings = Field(default_factory=load_settings, exclude=True, repr=False)

    @property
    def _llm_type(self) -> str:
        return "concord-local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.model, "max_tokens": self.max_tokens}

    @property
    def generator(self) -> TextGenerator:
        return load_generator(self.model, self.settings)

    def get_token_ids(self, text: str) -> list[int]:
        return self.generator.tokenizer.encode(text, add_special_tokens=False).ids

    def favouring(self, text: str) -> "LocalChatModel":
        """A copy that leans towards the text's own words, and so changes fewer of its facts."""
        tokens, followers = (
            self.get_token_ids(f" {text}"),
            defaultdict[tuple[int, ...], set[int]](set),
        )
        for first, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
            followers[first, second].add(third)

        def favour(written: list[int], scores: np.ndarray) -> np.ndarray:
            scores[tokens] += WORD_BONUS
            scores[list(followers.get(tuple(written[-2:]), ()))] += PHRASE_BONUS
            return scores

        return self.model_copy(update={"logits_processor": favour})

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        max_tokens: int | None = None,
        logits_processor: LogitsProcessor | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        roles = (
            getattr(message, "role", ROLES.get(message.type, message.type)) for message in messages
        )
        turns = [{"role": r, "content": str(m.text)} for r, m in zip(roles, messages, strict=True)]
        prompt, limit = self.generator.prompt(turns), max_tokens or self.max_tokens
        stops, held, count, stopped = list(filter(None, stop or ())), "", 0, False
        with closing(
            self.generator.generate(prompt, limit, logits_processor or self.logits_processor)
        ) as pieces:
            for piece in pieces:
                count += 1
                ready, held, stopped = _split_at_stop(held + piece, stops)
                if ready:
                    yield ChatGenerationChunk(message=AIMessageChunk(content=ready))
                if stopped:
                    break
        is_cut = not stopped and count == min(limit, self.generator.window - len(prompt))
        usage = UsageMetadata(
            input_tokens=len(prompt), output_tokens=count, total_tokens=len(prompt) + count
        )
        ending = {"model_name": self.model, "finish_reason": "length" if is_cut else "stop"}
        yield ChatGenerationChunk(
            message=AIMessageChunk(
                content=held, usage_metadata=usage, response_metadata=ending, chunk_position="last"
            )
        )


def _split_at_stop(text: str, stops: list[str]) -> tuple[str, str, bool]:
    """What can be shown, what may yet grow into a stop sequence, and whether one was met."""
    if found := [text.index(stop) for stop in stops if stop in text]:
        return text[: min(found)], "", True
    starts = (i for i in range(len(text)) if any(stop.startswith(text[i:]) for stop in stops))
    cut = next(starts, len(text))
    return text[:cut], text[cut:], False
