"""What every export shares: int8 layers, the ONNX writer and the plain tokenizer."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from scipy.linalg import hadamard
from tokenizers import Tokenizer

ROTATION_BLOCK = 64


@cache
def _rotation(size: int) -> torch.Tensor:
    return torch.tensor(hadamard(size), dtype=torch.float32) / size**0.5


def _rotate(values: torch.Tensor, rotation: torch.Tensor) -> torch.Tensor:
    return (values.reshape(-1, len(rotation)) @ rotation).reshape(values.shape)


class Int8Linear(torch.nn.Module):
    """A linear layer with int8 weights, scaled for each output, and inputs quantised as they come.

    A few huge input values can round all the others to nothing. The rotated form spreads them
    out with an orthogonal Hadamard matrix, which the weights undo, and scales each token alone.
    """

    rotation: torch.Tensor | None
    weight: torch.Tensor
    scale: torch.Tensor
    bias: torch.Tensor | None

    def __init__(self, layer: torch.nn.Linear, rotated: bool) -> None:
        super().__init__()
        block = min(ROTATION_BLOCK, layer.in_features & -layer.in_features)
        self.register_buffer("rotation", _rotation(block) if rotated else None)
        weight = layer.weight.float()
        if self.rotation is not None:
            weight = _rotate(weight, self.rotation)
        scale = weight.abs().amax(dim=1).clamp(min=1e-12) / 127
        rounded = (weight / scale[:, None]).round_().to(torch.int8)
        self.register_buffer("weight", rounded.T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("bias", None if layer.bias is None else layer.bias.float())

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if self.rotation is None:
            return self._multiply(values, self.bias)
        values = _rotate(values, self.rotation)
        peak = values.abs().amax(dim=-1, keepdim=True) + 1e-12
        product = self._multiply(values / peak, None) * peak
        return product if self.bias is None else product + self.bias

    def _multiply(self, values: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        return torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            [values, self.weight, self.scale, None, bias],
            dtype=torch.float32,
            shape=(*values.shape[:-1], self.weight.shape[1]),
            version=1,
        )


def quantise(module: torch.nn.Module, variant: str) -> None:
    """Replace the linear layers in place, one at a time, so that no second copy is held."""
    if variant == "float32":
        return
    for name, child in module.named_children():
        if isinstance(child, torch.nn.Linear):
            setattr(module, name, Int8Linear(child, rotated=variant == "int8-rotated"))
        else:
            quantise(child, variant)


def write_graph(module: torch.nn.Module, example: tuple, graph: Path, **options: Any) -> None:
    torch.onnx.export(module.eval(), example, graph, opset_version=23, verbose=False, **options)


def plain_tokenizer(tokenizer: Any) -> Tokenizer:
    """A copy that loads without transformers, and neither pads nor cuts its input."""
    plain = Tokenizer.from_str(getattr(tokenizer, "backend_tokenizer", tokenizer).to_str())
    plain.no_padding()
    plain.no_truncation()
    return plain
