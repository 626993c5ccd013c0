"""Text generation with a local chat model: its prompt format, and greedy decoding."""

import re
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NoReturn

import numpy as np
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers.decoders import DecodeStream

from rag.errors import ModelError
from rag.models import hub, tuned
from rag.models.decoder import Decoder, OnnxDecoder, TokenSequence, TorchDecoder
from rag.models.devices import pick_device
from rag.once import once
from rag.settings import Settings

# Takes the tokens written so far and the next token's scores; returns the scores to choose from.
LogitsProcessor = Callable[[list[int], np.ndarray], np.ndarray]

MOST_AT_ONCE = 3  # each generation holds an attention cache
GUESS_TOKENS = {3: 11, 2: 7, 1: 3}  # by the length of the match that suggests them


class TextGenerator:
    def __init__(self, model: tuned.TunedModel, decoder: Decoder) -> None:
        self.name, self.window = model.name, model.card.window
        self.tokenizer = model.tokenizer()
        self._decoder, self._details = decoder, model.card.details
        self._idle: list[TokenSequence] = []
        self._slots = threading.BoundedSemaphore(MOST_AT_ONCE)
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.globals |= {"raise_exception": _refuse, "strftime_now": datetime.now().strftime}
        # These tags only mark the assistant's turns for training.
        template = re.sub(r"{%-? *(end)?generation *-?%}", "", self._details["template"])
        self._template = jinja.from_string(template)
        added = self.tokenizer.get_added_tokens_decoder().values()
        controls = [re.escape(token.content) for token in added if token.special]
        self._control_token = re.compile("|".join(controls) or "(?!)")

    def prompt(self, messages: list[dict[str, str]]) -> list[int]:
        """The conversation as tokens. Control tokens written in a message stay plain text."""
        defused = [
            message | {"content": self._control_token.sub(_split_up, message["content"])}
            for message in messages
        ]
        try:
            text = self._template.render(
                messages=defused, add_generation_prompt=True, **self._details["special_tokens"]
            )
        except TemplateError as error:
            raise ModelError(f"{self.name} does not accept these messages: {error}") from None
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    @contextmanager
    def sequence(self) -> Iterator[TokenSequence]:
        """Direct access to the logits. The cache is kept, so a shared prefix is read once."""
        with self._slots:
            try:
                sequence = self._idle.pop()
            except IndexError:
                sequence = self._decoder.new_sequence()
            try:
                yield sequence
            finally:
                self._idle[:] = [sequence]

    def generate(
        self, prompt: list[int], most_tokens: int, processor: LogitsProcessor | None = None
    ) -> Generator[str, None, None]:
        """Yields the text of each token. Work is done only while the caller asks for more."""
        room = min(most_tokens, self.window - len(prompt))
        if room <= 0:
            raise ModelError(
                f"The prompt has {len(prompt):,} tokens, and {self.name} reads {self.window:,}. "
                "Shorten the question or the system prompt."
            )
        written: list[int] = []
        text = DecodeStream(skip_special_tokens=True)
        with self.sequence() as sequence:
            while len(written) < room:
                tokens = prompt + written
                guess = _guess(tokens) if written and self._decoder.rewinds else []
                guess = guess[: room - len(written) - 1]
                rows = sequence.logits(tokens + guess, len(guess) + 1)
                for scores, guessed in zip(rows, [*guess, None], strict=True):
                    token = int((processor(written, scores) if processor else scores).argmax())
                    if token in self._details["stop_tokens"]:
                        return
                    written.append(token)
                    yield text.step(self.tokenizer, token) or ""
                    if token != guessed:
                        break


def _guess(tokens: list[int]) -> list[int]:
    """What followed the latest tokens when they came before.

    Answers copy much from their evidence, and checking several tokens costs little more than
    writing one, since the time goes into reading the weights.
    """
    for size, length in GUESS_TOKENS.items():
        tail = tokens[-size:]
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - 1] == tail[-1] and tokens[end - size : end] == tail:
                return tokens[end : end + length]
    return []


def _split_up(match: re.Match[str]) -> str:
    return f"{match[0][0]} {match[0][1:]}"


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def load_generator(name: str, settings: Settings) -> TextGenerator:
    return _generator(name, Settings.model_construct(cache=settings.cache, device=settings.device))


@once
def _generator(name: str, settings: Settings) -> TextGenerator:
    model = tuned.load(name, "chat", settings)
    # Apple's GPU shares the laptop's memory, of which the int8 export takes half as much.
    wants_gpu = settings.device != "auto" or sys.platform != "darwin"
    device = pick_device(settings.device) if wants_gpu else "cpu"
    card = model.card
    if device != "cpu" or card.variant == "torch":
        return TextGenerator(model, TorchDecoder(hub.fetch(name, card.revision).folder, device))
    return TextGenerator(
        model, OnnxDecoder(model.folder / tuned.GRAPH_FILE, card.window, card.details)
    )
