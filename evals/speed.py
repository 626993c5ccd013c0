"""Concord beside the stock stack, in one run, with the same embedder on both sides."""

import json
import platform
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from langchain_core.embeddings import Embeddings

from evals import beir, stock, workspace
from ingest import ingest
from ingest.readers import read_file
from rag.documents import Document
from rag.errors import SourceError
from rag.library import Library
from rag.models.embedder import Embedder
from rag.models.encoder import core_count
from rag.processes import python_command, python_environment
from rag.progress import track
from rag.text.terms import STOP_WORDS

K = 10
COLD_STARTS = 3
QUERY_WORDS = 8


@dataclass(frozen=True)
class Timing:
    task: str
    documents: int
    concord_seconds: float
    stock_seconds: float
    speedup: float


@dataclass(frozen=True)
class SpeedReport:
    corpus: str
    machine: str
    embedding_model: str
    timings: list[Timing]


def evaluate_speed(
    corpus: Path | None = None,
    documents: int = 1000,
    queries: int = 200,
    parent: Path | None = None,
) -> SpeedReport:
    """Ingest is timed on a sample of `documents`; queries and cold start on the whole corpus."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch_name:
        scratch = Path(scratch_name)
        if corpus is None:
            file, parent = _write(_made_up(documents), scratch / "made-up.jsonl"), scratch
        else:
            file = beir.find(corpus, "corpus.jsonl") if corpus.is_dir() else corpus
        everything = _read(file)
        sample = random.Random(0).sample(everything, min(documents, len(everything)))
        asked = _queries(corpus, everything, queries)
        model = stock.embeddings()
        with workspace.library_for(file, parent, embedding_model=stock.EMBEDDING_MODEL) as library:
            ingest(library, file)
            library.search(asked[0])  # so that neither side's ingest is charged for its start-up
            timings = [
                _time_ingest(_write(sample, scratch / "sample.jsonl"), model, scratch),
                _time_queries(library, everything, model, asked, scratch / "whole"),
                _time_cold_start(library.path, scratch / "whole", asked[0], len(everything)),
            ]
    machine = f"{core_count()} cores, {platform.machine()}, {platform.system()}"
    return SpeedReport(str(corpus or "made-up text"), machine, stock.EMBEDDING_MODEL, timings)


def _timing(task: str, documents: int, concord: float, baseline: float) -> Timing:
    return Timing(
        task, documents, round(concord, 5), round(baseline, 5), round(baseline / concord, 1)
    )


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _time_ingest(file: Path, model: Embeddings, scratch: Path) -> Timing:
    def with_concord() -> None:
        with Library(scratch / "concord", embedding_model=stock.EMBEDDING_MODEL) as library:
            ingest(library, file, text_columns=["text"])

    def with_stock() -> None:
        records = map(json.loads, beir.read_text(file).splitlines())
        chunks = stock.split([stock.as_document(r["id"], r["title"], r["text"]) for r in records])
        store = stock.open_store(scratch / "stock", model)
        stock.add(store, chunks)
        stock.retrievers(store, chunks, K)

    warm_up = [stock.as_document("", "", "warm up")]
    stock.retrievers(stock.open_store(scratch / "warm", model), stock.split(warm_up), K)
    model.embed_query("warm up")
    concord = _seconds(with_concord)
    with track("Timing the stock stack's ingest"):
        baseline = _seconds(with_stock)
    return _timing("ingest", len(beir.read_text(file).splitlines()), concord, baseline)


class _Borrowed(Embeddings):
    """Fills the stock index with Concord's runtime, which saves time where none is measured."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._embedder.embed_documents(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self._embedder.embed_query(text).tolist()


def _time_queries(
    library: Library, documents: list[Document], model: Embeddings, queries: list[str], folder: Path
) -> Timing:
    chunks = stock.split([stock.as_document(d.document_id, d.title, d.text) for d in documents])
    with track("Filling the stock stack's index"):
        stock.add(stock.open_store(folder, _Borrowed(library.embedder())), chunks)
    ensemble = stock.retrievers(stock.open_store(folder, model), chunks, K)["stock"]
    with track("Timing queries"):
        concord = statistics.median(_seconds(library.search, query, K) for query in queries)
        baseline = statistics.median(_seconds(ensemble.invoke, query) for query in queries)
    return _timing("hybrid query, median", len(documents), concord, baseline)


def _time_cold_start(library: Path, stock_folder: Path, query: str, documents: int) -> Timing:
    def run(*arguments: str) -> None:
        environment = python_environment(RAG_EMBEDDING_MODEL=stock.EMBEDDING_MODEL)
        subprocess.run(python_command(*arguments), env=environment, check=True, capture_output=True)

    ours = ("ui", "search", "--library", str(library), "--", query)
    theirs = ("evals.stock", str(stock_folder), query)
    with track("Timing cold starts"):
        rounds = [(_seconds(run, *ours), _seconds(run, *theirs)) for _ in range(COLD_STARTS)]
    concord, baseline = map(statistics.median, zip(*rounds, strict=True))
    return _timing("cold search, median", documents, concord, baseline)


def _read(file: Path) -> list[Document]:
    try:
        documents = read_file(file).documents
    except SourceError as error:
        raise SourceError(f"Cannot read {file}: {error}") from None
    if not any(document.text.strip() for document in documents):
        raise SourceError(f"{file} holds no text.")
    return documents


def _write(documents: Sequence[Document], file: Path) -> Path:
    records = ({"id": d.document_id, "title": d.title, "text": d.text} for d in documents)
    file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return file


def _queries(corpus: Path | None, documents: list[Document], count: int) -> list[str]:
    """The data set's own, or else runs of words from its documents."""
    if corpus and corpus.is_dir():
        return list(beir.read_queries(beir.find(corpus, "queries.jsonl")).values())[:count]
    chooser, queries = random.Random(1), []
    for document in chooser.choices([d for d in documents if d.text.strip()], k=count):
        words = document.text.split()
        start = chooser.randrange(max(len(words) - QUERY_WORDS, 1))
        queries.append(" ".join(words[start : start + QUERY_WORDS]))
    return queries


def _made_up(count: int) -> list[Document]:
    """Random sentences with the word frequencies of natural text."""
    from spacy.lang.en.stop_words import STOP_WORDS as COMMON_WORDS

    chooser = random.Random(2)
    rare = sorted(word for word in COMMON_WORDS - STOP_WORDS if word.isalpha())
    words = [*sorted(STOP_WORDS), *rare, *(a + b for a in rare[:60] for b in rare[60:120])]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def sentence() -> str:
        return (
            " ".join(chooser.choices(words, weights, k=chooser.randint(8, 25))).capitalize() + "."
        )

    texts = (" ".join(sentence() for _ in range(chooser.randint(3, 20))) for _ in range(count))
    return [Document("", str(number), text) for number, text in enumerate(texts)]
