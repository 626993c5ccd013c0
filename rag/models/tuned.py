"""The cache of tuned models. A model is exported once; using it afterwards needs no PyTorch."""

import json
import platform
import re
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rag.errors import ModelError
from rag.models import hub
from rag.once import once
from rag.processes import python_command, python_environment
from rag.progress import track
from rag.settings import Settings

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

# An embedder gives a vector, a classifier a score a label, a reader two scores a token.
Role = Literal["embedder", "classifier", "reader", "chat"]

EXPORT_VERSION = 1  # raise it when exports made by earlier code must not be used
CARD_FILE, GRAPH_FILE, TOKENIZER_FILE = "card.json", "model.onnx", "tokenizer.json"
OVERFLOW_FILE, OVERFLOW_WIDTH = "overflow.onnx", 64


@dataclass(frozen=True)
class Card:
    """What is known about a tuned model."""

    revision: str
    # "int8", "int8-rotated", "float32", or "torch" where no export matched the original
    variant: str
    error: float  # how far the variant's output was from the original's; 0 is the same
    window: int  # the most tokens in one input
    details: dict[str, Any] = field(default_factory=dict)  # particular to the role

    def save(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")


@dataclass(frozen=True)
class TunedModel:
    name: str
    folder: Path
    card: Card

    def tokenizer(self) -> "Tokenizer":
        return _tokenizer(self.folder)


@once
def _tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(folder / TOKENIZER_FILE))


def open_session(graph: Path, threads: int) -> "InferenceSession":
    """An ONNX Runtime session. With `threads=0` one run uses every core."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if _int8_overflows(graph.with_name(OVERFLOW_FILE)):
        options.add_session_config_entry("session.x64quantprecision", "1")  # exact, and slower
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # its kernel is 5x slower than the two parts
    )


def _int8_overflows(probe: Path) -> bool:
    """On an x86 processor without VNNI, the quickest int8 product is summed in 16 bits."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probe, options, providers=["CPUExecutionProvider"])
    largest = np.full((4, OVERFLOW_WIDTH), 255, dtype=np.uint8)
    return session.run(None, {"values": largest})[0].min() != 255 * 127 * OVERFLOW_WIDTH


def find(
    name: str, role: Role, settings: Settings, revision: str | None = None
) -> TunedModel | None:
    """The model if it is already tuned. Touches neither the network nor the hub's cache."""
    if snapshot := hub.local_snapshot(name):
        revision = snapshot.revision
    cards = _shelf(name, role, settings).glob(f"{revision or '[0-9a-f]*'}/{CARD_FILE}")
    newest = max(cards, key=lambda card: card.stat().st_mtime, default=None)
    if newest is None:
        return None
    return TunedModel(name, newest.parent, Card(**json.loads(newest.read_bytes())))


def load(name: str, role: Role, settings: Settings, revision: str | None = None) -> TunedModel:
    """The tuned model, downloaded and exported first if need be."""
    from filelock import FileLock

    if tuned := find(name, role, settings, revision):
        return tuned
    snapshot = hub.fetch(name, revision)
    shelf = _shelf(name, role, settings)
    try:
        shelf.mkdir(parents=True, exist_ok=True)
        with FileLock(shelf / "_export.lock"):
            if not find(name, role, settings, snapshot.revision):
                with track(f"Tuning {name} for this computer, once"):
                    _export(name, role, snapshot, shelf, _precision(role, settings))
    except OSError as error:
        raise ModelError(f"Cannot write to {shelf}: {error}. Set RAG_CACHE.") from None
    return load(name, role, settings, snapshot.revision)


def _precision(role: Role, settings: Settings) -> str:
    return "int8" if role == "chat" else settings.precision


def _shelf(name: str, role: Role, settings: Settings) -> Path:
    slug = re.sub(r"[^\w.-]+", "--", name).strip(".-")[-100:]
    kind = f"{role}-{_precision(role, settings)}-{platform.machine()}-v{EXPORT_VERSION}"
    return settings.cache / slug / kind


def _export(name: str, role: Role, snapshot: hub.Snapshot, shelf: Path, precision: str) -> None:
    """Export in a child process, which takes PyTorch's memory with it when it ends."""
    draft, final = shelf / "_draft", shelf / snapshot.revision
    for leftover in (draft, final):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir()
    arguments = [role, str(snapshot.folder), snapshot.revision, str(draft), precision]
    child = subprocess.run(
        python_command("rag.models.export", *arguments),
        env=python_environment(HF_HUB_OFFLINE="1"),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if child.returncode:
        shutil.rmtree(draft, ignore_errors=True)
        cause = child.stdout.strip().rpartition("\n")[2] or "it ran out of memory or was stopped"
        raise ModelError(f"Cannot load {name!r} as the {role} model: {cause}")
    draft.rename(final)
