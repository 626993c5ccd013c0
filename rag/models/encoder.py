"""The tuned encoder runtime: one unpadded text a run, and one run a core."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tokenizers import Encoding

from rag.models.tuned import open_session
from rag.once import once


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def model_inputs(encoding: Encoding) -> dict[str, np.ndarray]:
    return {
        "input_ids": np.array([encoding.ids], dtype=np.int64),
        "token_type_ids": np.array([encoding.type_ids], dtype=np.int64),
    }


class Encoder:
    """Runs an exported encoder. Each has its own workers, so that none queues behind another."""

    def __init__(self, graph: Path) -> None:
        self._session = open_session(graph, threads=1)
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._workers = ThreadPoolExecutor(core_count(), thread_name_prefix="encoder")

    def run(self, encodings: Sequence[Encoding]) -> list[np.ndarray]:
        if len(encodings) == 1:  # a query does not wait for an ingest's batch
            return [self._run_one(encodings[0])]
        return list(self._workers.map(self._run_one, encodings))

    def _run_one(self, encoding: Encoding) -> np.ndarray:
        inputs = model_inputs(encoding)
        return self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]


@once
def shared_encoder(graph: Path) -> Encoder:
    return Encoder(graph)
