"""The export of a chat model: int8 weights, and a key-value cache that is written in place."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from rag.models.decoder import OnnxDecoder, cache_names
from rag.models.export.graph import noting_input_peaks, plain_tokenizer, quantise, write_graph
from rag.models.export.probes import CALIBRATION_TEXT, PASSAGES, QUESTIONS

# The cache takes up to 0.4 MB a token, so a longer window would not fit a small laptop.
LONGEST_WINDOW = 4096


@dataclass
class _Cache:
    past: list[torch.Tensor]  # each layer's keys, then its values
    length: torch.Tensor
    present: list[torch.Tensor] = field(default_factory=list)


def _cached_attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    scaling: float,
    onnx_cache: _Cache,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    batch, heads, tokens, head_size = query.shape
    flat = [part.transpose(1, 2).flatten(2) for part in (query, key, value)]
    past = onnx_cache.past[2 * module.layer_idx : 2 * module.layer_idx + 2]
    output, *present = torch.onnx.ops.symbolic_multi_out(
        "com.microsoft::GroupQueryAttention",
        [*flat, *past, onnx_cache.length - 1, onnx_cache.length],
        {"num_heads": heads, "kv_num_heads": key.shape[1], "scale": float(scaling)},
        dtypes=[torch.float32] * 3,
        shapes=[flat[0].shape, past[0].shape, past[1].shape],
        version=1,
    )
    onnx_cache.present += present
    return output.reshape(batch, tokens, heads, head_size), None


class _Network(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(
        self,
        input_ids: torch.Tensor,
        position_ids: torch.Tensor,
        wanted: torch.Tensor,
        length: torch.Tensor,
        past: list[torch.Tensor],
    ) -> tuple[torch.Tensor, ...]:
        cache = _Cache(past, length)
        output = self.model(
            input_ids,
            position_ids=position_ids,
            logits_to_keep=wanted,
            use_cache=False,
            onnx_cache=cache,
        )
        return output.logits, *cache.present


class ChatExport:
    variants: tuple[str, ...] = ("int8-rotated",)
    tolerance = 0.05  # of KL divergence, in nats a token

    def __init__(self, source: str) -> None:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source)
        if not tokenizer.chat_template:
            raise ValueError("it has no chat template; name an instruction-tuned model")
        self.tokenizer = plain_tokenizer(tokenizer)
        self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(source)
        config = self.model.config.get_text_config()
        limits = (getattr(config, n, None) for n in ("max_position_embeddings", "sliding_window"))
        self.window = min([LONGEST_WINDOW, *filter(None, limits)])
        stops = self.model.generation_config.eos_token_id
        stops = [tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])]
        heads = config.num_attention_heads
        self.details = {
            "template": tokenizer.get_chat_template(),
            "special_tokens": tokenizer.special_tokens_map,
            "stop_tokens": sorted({stop for stop in stops if stop is not None}),
            "layers": config.num_hidden_layers,
            "cache_heads": getattr(config, "num_key_value_heads", heads),
            "head_size": getattr(config, "head_dim", None) or config.hidden_size // heads,
        }
        turn = {"role": "user", "content": CALIBRATION_TEXT}
        self._sample = tokenizer.apply_chat_template([turn], tokenize=False)
        self.probe = self.tokenizer.encode(f"{QUESTIONS[0]}\n{PASSAGES[0]}").ids
        self.expected = self.model(torch.tensor([self.probe])).logits[0].float().log_softmax(-1)

    def write(self, variant: str, graph: Path) -> None:
        sample = self.tokenizer.encode(self._sample).ids
        with noting_input_peaks(self.model):
            self.model(torch.tensor([sample]))
        transformers.AttentionInterface.register("onnx_cached", _cached_attention)
        self.model.set_attn_implementation("onnx_cached")
        quantise(self.model, variant)
        self.model.float()
        inputs, outputs = cache_names(self.details["layers"])
        shape = (1, self.details["cache_heads"], self.window, self.details["head_size"])
        example = (
            torch.tensor([self.probe[:8]]),
            torch.arange(8)[None],
            torch.arange(5, 8),
            torch.tensor([8], dtype=torch.int32),
            [torch.empty(shape) for _ in inputs],
        )
        free = torch.export.Dim.DYNAMIC
        write_graph(
            _Network(self.model),
            example,
            graph,
            input_names=["input_ids", "position_ids", "wanted", "length", *inputs],
            output_names=["logits", *outputs],
            dynamic_shapes=({1: free}, {1: free}, {0: free}, None, [None] * len(inputs)),
        )
        del self.model  # the check loads the graph, and both do not fit a small laptop

    def error(self, graph: Path) -> float:
        sequence = OnnxDecoder(graph, self.window, self.details).new_sequence()
        half = len(self.probe) // 2  # in two steps, so that the cache is checked too
        steps = [(self.probe[:half], half), (self.probe, len(self.probe) - half)]
        found = torch.cat([torch.tensor(sequence.logits(*step)) for step in steps]).log_softmax(-1)
        return float((self.expected.exp() * (self.expected - found)).sum(-1).mean())
