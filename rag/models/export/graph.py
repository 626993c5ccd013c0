"""What every export shares: int8 layers, the ONNX writer and the plain tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from scipy.linalg import hadamard
from tokenizers import Tokenizer

from rag.models.tuned import OVERFLOW_FILE, OVERFLOW_WIDTH

ROTATION_BLOCK = 64


@cache
def _rotation(size: int) -> torch.Tensor:
    return torch.tensor(hadamard(size), dtype=torch.float32) / size**0.5


def _rotate(values: torch.Tensor, rotation: torch.Tensor) -> torch.Tensor:
    return (values.reshape(-1, len(rotation)) @ rotation).reshape(values.shape)


class Int8Linear(torch.nn.Module):
    """A linear layer with int8 weights, scaled for each output, and inputs quantised as they come.

    A few huge input values can round all the others to nothing. The rotated form damps the
    inputs that are known to be large, spreads the rest out with an orthogonal Hadamard matrix,
    and scales each token alone. The weights undo the damping and the rotation.
    """

    rotation: torch.Tensor | None
    damping: torch.Tensor
    weight: torch.Tensor
    scale: torch.Tensor
    bias: torch.Tensor | None

    def __init__(self, layer: torch.nn.Linear, rotated: bool) -> None:
        super().__init__()
        block = min(ROTATION_BLOCK, layer.in_features & -layer.in_features)
        self.register_buffer("rotation", _rotation(block) if rotated else None)
        weight = layer.weight.float()
        if self.rotation is not None:
            peaks = getattr(layer, "input_peaks", torch.ones(layer.in_features))
            excess = (peaks / peaks.median().clamp(min=1e-6)).clamp(1, 1e4).sqrt()
            self.register_buffer("damping", 1 / excess)
            weight = _rotate(weight * excess, self.rotation)
        scale = weight.abs().amax(dim=1).clamp(min=1e-12) / 127
        rounded = (weight / scale[:, None]).round_().to(torch.int8)
        self.register_buffer("weight", rounded.T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("bias", None if layer.bias is None else layer.bias.float())

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if self.rotation is None:
            return self._multiply(values, self.bias)
        values = _rotate(values * self.damping, self.rotation)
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


@contextmanager
def noting_input_peaks(model: torch.nn.Module) -> Iterator[None]:
    """While the block runs the model, each linear layer notes how large each of its inputs gets."""

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        peaks = inputs[0].float().abs().flatten(0, -2).amax(dim=0)
        layer.input_peaks = torch.maximum(peaks, getattr(layer, "input_peaks", peaks))

    layers = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    yield
    for hook in hooks:
        hook.remove()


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


def write_overflow_probe(folder: Path) -> None:
    """One product with the largest int8 weights, which the runtime tries on each processor."""
    shape = (OVERFLOW_WIDTH, OVERFLOW_WIDTH)
    probe = onnx.helper.make_graph(
        [onnx.helper.make_node("MatMulInteger", ["values", "weights"], ["product"])],
        "overflow",
        [onnx.helper.make_tensor_value_info("values", onnx.TensorProto.UINT8, (None, shape[0]))],
        [onnx.helper.make_tensor_value_info("product", onnx.TensorProto.INT32, (None, shape[1]))],
        [onnx.numpy_helper.from_array(np.full(shape, 127, dtype=np.int8), "weights")],
    )
    model = onnx.helper.make_model_gen_version(
        probe, opset_imports=[onnx.helper.make_opsetid("", 21)]
    )
    onnx.save(model, folder / OVERFLOW_FILE)


def plain_tokenizer(tokenizer: Any) -> Tokenizer:
    """A copy that loads without transformers, and neither pads nor cuts its input."""
    plain = Tokenizer.from_str(getattr(tokenizer, "backend_tokenizer", tokenizer).to_str())
    plain.no_padding()
    plain.no_truncation()
    return plain
