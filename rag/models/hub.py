"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import io
import json
import os
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from rag.errors import ModelError
from rag.fingerprint import fingerprint
from rag.progress import BYTES, Job, log, size_in_words, track

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
WEIGHT_FILES = ["*.safetensors", "*pytorch_model*.bin"]  # in order of preference
OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "original/*", "runs/*", "consolidated*"]


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    revision: str


def local_snapshot(name: str) -> Snapshot | None:
    """The model in the folder that `name` gives, if it gives one."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    if not any((folder / file).is_file() for file in ("config.json", "modules.json")):
        return None
    files = (path for kind in SMALL_FILES + WEIGHT_FILES for path in sorted(folder.rglob(kind)))
    return Snapshot(folder.resolve(), fingerprint(files))


def fetch(name: str, revision: str | None = None) -> Snapshot:
    """The model's files. The network is used only if some of them are missing."""
    if snapshot := local_snapshot(name):
        return snapshot
    import httpx2
    from huggingface_hub.errors import HFValidationError

    try:
        folder = _cached(name, revision) or _download(name, revision)
    except HFValidationError:
        raise ModelError(
            f"The model {name!r} is neither a model folder nor a Hugging Face id like OWNER/NAME."
        ) from None
    except (OSError, httpx2.HTTPError) as error:
        root = error.__cause__ or error  # the listing wraps the real reason in a vague one
        cause = (str(root).strip().splitlines() or [type(root).__name__])[0]
        raise ModelError(
            f"Cannot download the model {name!r}. Check its name and the connection to "
            f"huggingface.co, or name a folder that holds it. ({cause})"
        ) from None
    return Snapshot(folder, folder.name)


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for marker in ("config.json", "modules.json"):
        found = try_to_load_from_cache(name, marker, revision=revision)
        if isinstance(found, str) and _has_weights(Path(found).parent):
            return Path(found).parent
    return None


def _has_weights(folder: Path) -> bool:
    for index in folder.glob("*.safetensors.index.json"):
        shards = json.loads(index.read_bytes())["weight_map"].values()
        return all((folder / shard).exists() for shard in shards)
    return any(any(folder.rglob(pattern)) for pattern in WEIGHT_FILES)


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    listing = snapshot_download(
        name,
        revision=revision,
        allow_patterns=SMALL_FILES + WEIGHT_FILES,
        ignore_patterns=OTHER_RUNTIMES,
        dry_run=True,
        tqdm_class=_bar_for(Job(name)),
    )
    by_format = ([f for f in listing if fnmatch(f.filename, kind)] for kind in WEIGHT_FILES)
    weights = next(filter(None, by_format), None)
    if weights is None:
        raise ModelError(f"The model {name!r} has no safetensors or PyTorch weights.")
    small = [f for f in listing if any(fnmatch(f.filename, kind) for kind in SMALL_FILES)]
    # The largest file comes last, so that a download cut short never looks complete.
    files = small + sorted(weights, key=lambda file: file.file_size or 0)
    size = sum(file.file_size or 0 for file in files if file.will_download)
    log.info("Downloading %s (%s)", name, size_in_words(size))
    with track(f"Downloading {name}", size, BYTES) as job:
        for file in files:
            path = hf_hub_download(name, file.filename, revision=revision, tqdm_class=_bar_for(job))
    return Path(path).parents[file.filename.count("/")]


def _bar_for(job: Job) -> Any:
    """A silent tqdm class that passes its progress on to `job`."""
    from tqdm.auto import tqdm

    class Bar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.pop("name", None)
            super().__init__(*args, **kwargs | {"file": io.StringIO(), "disable": True})
            job.advance(kwargs.get("initial", 0))

        def update(self, n: float | None = 1) -> None:
            job.advance(int(n or 0))

    return Bar
