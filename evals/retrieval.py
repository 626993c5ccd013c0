"""Ranking quality on a judged data set, through the ingest and search that users get."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import ir_measures
from langchain_core.retrievers import BaseRetriever

from evals import beir, workspace
from ingest import ingest
from rag.errors import SourceError
from rag.library import Library
from rag.progress import track
from rag.retrieval.search import MODES, Mode

DEPTH = 100
MEASURES = {"ndcg@10": "nDCG@10", "recall@10": "R@10", "recall@100": "R@100", "mrr@10": "RR@10"}
Ranker = Callable[[str], Iterable[str]]  # a query to document ids, best first


@dataclass(frozen=True)
class RetrievalReport:
    dataset: str
    split: str
    embedding_model: str
    documents: int
    queries: int
    unjudged_queries: int
    missing_queries: int
    missing_documents: int  # judged, but not in the corpus; they count as not found
    rows: list[dict[str, str | float]]  # "system", each measure, and "median_ms"


def evaluate_retrieval(
    folder: Path | str,
    split: str = "test",
    with_stock: bool = True,
    library_folder: Path | None = None,
) -> RetrievalReport:
    data = beir.load(Path(folder), split)
    with workspace.library_for(data.corpus, library_folder) as library:
        for skipped in ingest(library, data.corpus, text_columns=["text"]).skipped:
            raise SourceError(f"Cannot read {skipped.source}: {skipped.reason}")
        documents = library.documents()
        rankers: dict[str, Ranker] = {mode: partial(_search, library, mode) for mode in MODES}
        if with_stock:
            baselines = workspace.stock_retrievers(documents, library.settings, DEPTH)
            rankers |= {name: partial(_retrieve, found) for name, found in baselines.items()}
        judged = {document for grades in data.judgements.values() for document in grades}
        return RetrievalReport(
            dataset=Path(folder).resolve().name,
            split=split,
            embedding_model=library.embedder().name,
            documents=len(documents),
            queries=len(data.queries),
            unjudged_queries=data.unjudged_queries,
            missing_queries=data.missing_queries,
            missing_documents=len(judged - {document.document_id for document in documents}),
            rows=[_score(name, ranker, data) for name, ranker in rankers.items()],
        )


def _search(library: Library, mode: Mode, query: str) -> list[str]:
    return [hit.document_id for hit in library.search(query, DEPTH, mode, per_document=True)]


def _retrieve(retriever: BaseRetriever, query: str) -> list[str]:
    return [chunk.metadata["document_id"] for chunk in retriever.invoke(query)]


def _score(system: str, ranker: Ranker, data: beir.RetrievalSet) -> dict[str, str | float]:
    run, seconds = {}, []
    with track(f"Searching with {system}", len(data.queries), "queries") as job:
        for name, query in data.queries.items():
            started = time.perf_counter()
            ranked = dict.fromkeys(ranker(query))
            seconds.append(time.perf_counter() - started)
            # Scores by rank, so that ties are judged in the order that a user sees.
            run[name] = {document: -float(rank) for rank, document in enumerate(ranked)}
            job.advance()
    measures = {label: ir_measures.parse_measure(name) for label, name in MEASURES.items()}
    means = ir_measures.calc_aggregate(list(measures.values()), data.judgements, run)
    return {
        "system": system,
        **{label: round(means[measure], 4) for label, measure in measures.items()},
        "median_ms": round(1000 * statistics.median(seconds), 2),
    }
