"""Usage: python -m rag.models.export ROLE MODEL_FOLDER REVISION OUTPUT_FOLDER PRECISION"""

import sys
import traceback
from pathlib import Path
from typing import Protocol

import torch
from tokenizers import Tokenizer

from rag.models.export.chat import ChatExport
from rag.models.export.encoders import EmbedderExport, PairModelExport
from rag.models.export.graph import write_overflow_probe
from rag.models.tuned import GRAPH_FILE, TOKENIZER_FILE, Card


class Export(Protocol):
    tokenizer: Tokenizer
    window: int
    details: dict
    variants: tuple[str, ...]  # the quickest first
    tolerance: float

    def write(self, variant: str, graph: Path) -> None: ...

    def error(self, graph: Path) -> float:
        """How far the graph's output is from the original model's, on this processor."""


def best_variant(export: Export, precision: str, folder: Path) -> tuple[str, float]:
    for variant in export.variants if precision == "int8" else ("float32",):
        try:
            export.write(variant, folder / GRAPH_FILE)
            error = export.error(folder / GRAPH_FILE)
            print(f"{variant}: error {error:.5f}", file=sys.stderr)
            if error <= export.tolerance:
                return variant, error
        except Exception:  # an architecture that ONNX cannot express still runs on PyTorch
            traceback.print_exc()
        for file in folder.glob(f"{GRAPH_FILE}*"):
            file.unlink()
    return "torch", 0.0


def main(role: str, source: str, revision: str, output: str, precision: str) -> None:
    folder = Path(output)
    export: Export
    if role == "chat":
        export = ChatExport(source)
    else:
        export = EmbedderExport(source) if role == "embedder" else PairModelExport(source, role)
    export.tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    write_overflow_probe(folder)
    variant, error = best_variant(export, precision, folder)
    if variant == "torch" and role not in ("chat", "embedder"):
        raise ValueError("its architecture cannot be exported to ONNX")
    Card(revision, variant, error, export.window, export.details).save(folder)


if __name__ == "__main__":
    try:
        with torch.no_grad():
            main(*sys.argv[1:])
    except Exception as failure:
        print(" ".join(str(failure).split())[:300] or type(failure).__name__)
        raise
