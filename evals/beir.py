"""A retrieval data set in the BEIR layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from rag.errors import SourceError


@dataclass(frozen=True)
class RetrievalSet:
    corpus: Path
    queries: dict[str, str]  # the judged ones, by id
    judgements: dict[str, dict[str, int]]  # query id, then document id, to grade
    unjudged_queries: int
    missing_queries: int  # judged, but not in the queries file


def find(folder: Path, *names: str) -> Path:
    """The first of the named files that the folder has, gzipped or not."""
    for name in names:
        for path in (folder / name, folder / f"{name}.gz"):
            if path.is_file():
                return path
    raise SourceError(
        f"{folder} has no {names[-1]}. A BEIR folder holds corpus.jsonl, queries.jsonl and "
        "qrels/test.tsv, gzipped or not."
    )


def read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
        return (gzip.decompress(content) if path.suffix == ".gz" else content).decode("utf-8-sig")
    except (OSError, EOFError, ValueError) as error:
        raise SourceError(f"Cannot read {path} as UTF-8 text: {error}") from None


def _lines(path: Path) -> list[tuple[int, str]]:
    return [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]


def read_queries(path: Path) -> dict[str, str]:
    queries = {}
    for number, line in _lines(path):
        try:
            record = json.loads(line)
            queries[str(record["_id"] if "_id" in record else record["id"])] = str(record["text"])
        except (ValueError, KeyError, TypeError):
            raise SourceError(f"Line {number} of {path} is no record with _id and text.") from None
    return queries


def _read_judgements(path: Path) -> dict[str, dict[str, int]]:
    judgements: dict[str, dict[str, int]] = {}
    for position, (number, line) in enumerate(_lines(path)):
        try:
            query, document, grade = line.split("\t") if "\t" in line else line.split()
            score = int(float(grade))
        except ValueError:
            if position == 0:  # the header
                continue
            raise SourceError(
                f"Line {number} of {path} is not a query id, a document id and a grade."
            ) from None
        judgements.setdefault(query.strip(), {})[document.strip()] = score
    return judgements


def load(folder: Path, split: str = "test") -> RetrievalSet:
    corpus = find(folder, "corpus.jsonl")
    queries = read_queries(find(folder, f"queries_{split}.jsonl", "queries.jsonl"))
    judgements = _read_judgements(find(folder, f"qrels/{split}.tsv"))
    judged = {name: text for name, text in queries.items() if name in judgements}
    if not judged:
        raise SourceError(f"None of the queries in {folder} has a judgement in the {split} split.")
    return RetrievalSet(
        corpus,
        judged,
        {name: judgements[name] for name in judged},
        unjudged_queries=len(queries) - len(judged),
        missing_queries=len(judgements) - len(judged),
    )
