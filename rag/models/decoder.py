"""Next-token scores from a chat model, on ONNX Runtime or on PyTorch."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rag.models.tuned import open_session

STEP_TOKENS = 512  # a longer prompt is read in steps, which bounds the attention's memory


class TokenSequence(ABC):
    """One sequence's attention cache. Whatever start it shares with the last call is reused."""

    def __init__(self) -> None:
        self._cached: list[int] = []

    def logits(self, tokens: list[int], count: int = 1) -> np.ndarray:
        """Scores for the token after each of the last `count` tokens: count x vocabulary."""
        pairs = zip(self._cached, tokens[:-count], strict=False)
        limit = min(len(self._cached), len(tokens) - count)
        start = self._rewind(next((i for i, (a, b) in enumerate(pairs) if a != b), limit))
        self._cached = tokens[:start]
        while len(tokens) - count - start > STEP_TOKENS:
            self._extend(tokens[start : start + STEP_TOKENS], start, 1)
            start += STEP_TOKENS
        scores = self._extend(tokens[start:], start, count)
        self._cached = list(tokens)
        return scores

    def _rewind(self, length: int) -> int:
        """Forget what follows the first `length` tokens; returns how many are still cached."""
        return length

    @abstractmethod
    def _extend(self, tokens: list[int], start: int, count: int) -> np.ndarray: ...


class Decoder(Protocol):
    rewinds: bool  # whether taking back tokens is cheap

    def new_sequence(self) -> TokenSequence: ...


def cache_names(layers: int) -> tuple[list[str], list[str]]:
    """The graph's cache inputs, and the outputs that share their memory."""
    return [f"past_{i}" for i in range(2 * layers)], [f"present_{i}" for i in range(2 * layers)]


class OnnxDecoder:
    rewinds = True

    def __init__(self, graph: Path, window: int, details: dict[str, Any]) -> None:
        self.session = open_session(graph, threads=0)
        self.layers = details["layers"]
        self.cache_shape = (1, details["cache_heads"], window, details["head_size"])

    def new_sequence(self) -> TokenSequence:
        return _OnnxSequence(self)


class _OnnxSequence(TokenSequence):
    def __init__(self, decoder: OnnxDecoder) -> None:
        import mmap

        from onnxruntime import OrtValue

        super().__init__()
        self._session = decoder.session
        self._binding = self._session.io_binding()
        self._buffers = []
        for past, present in zip(*cache_names(decoder.layers), strict=True):
            # Mapped pages take memory only once a token is written to them.
            pages = mmap.mmap(-1, 4 * int(np.prod(decoder.cache_shape)))
            array = np.frombuffer(pages, np.float32).reshape(decoder.cache_shape)
            self._buffers.append(OrtValue.ortvalue_from_numpy(array))
            self._binding.bind_ortvalue_input(past, self._buffers[-1])
            self._binding.bind_ortvalue_output(present, self._buffers[-1])

    def _extend(self, tokens: list[int], start: int, count: int) -> np.ndarray:
        inputs = {
            "input_ids": np.array([tokens], dtype=np.int64),
            "position_ids": np.arange(start, start + len(tokens), dtype=np.int64)[None],
            "wanted": np.arange(len(tokens) - count, len(tokens), dtype=np.int64),
            "length": np.array([start + len(tokens)], dtype=np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._binding.bind_output("logits")
        self._session.run_with_iobinding(self._binding)
        return self._binding.get_outputs()[-1].numpy()[0]


class TorchDecoder:
    """For a GPU, and for architectures that have no export."""

    def __init__(self, folder: Path, device: str) -> None:
        import transformers

        model: Any = transformers.AutoModelForCausalLM.from_pretrained(folder)
        self.model = model.to(device)
        kinds = getattr(model.config.get_text_config(), "layer_types", None) or []
        self.rewinds = set(kinds) <= {"full_attention", "attention"}

    def new_sequence(self) -> TokenSequence:
        return _TorchSequence(self)


class _TorchSequence(TokenSequence):
    def __init__(self, decoder: TorchDecoder) -> None:
        super().__init__()
        self._decoder = decoder
        self._cache: Any = None

    def _rewind(self, length: int) -> int:
        surplus = len(self._cached) - length
        if not length or (surplus and not self._decoder.rewinds):
            self._cache = None
            return 0
        if surplus:
            self._cache.crop(-surplus)
        return length

    def _extend(self, tokens: list[int], start: int, count: int) -> np.ndarray:
        import torch

        model = self._decoder.model
        with torch.inference_mode():
            input_ids = torch.tensor([tokens], device=model.device)
            output = model(input_ids, cache=self._cache, use_cache=True)
        self._cache = output.cache
        return output.logits[0, -count:].float().cpu().numpy()
