"""Question-answering data sets, each as a pooled corpus and a list of questions."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from langchain_core.documents import Document

from evals.beir import read_text
from rag.errors import SourceError

Split = Literal["dev", "test", "all"]


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answerable: bool = True
    answers: list[str] = field(default_factory=list)  # a right answer contains one of these
    gold: list[str] = field(default_factory=list)  # the ids or file names of the documents needed
    page: int | None = None
    written: str = ""  # an answer in full sentences, which the gold documents support
    history: list[dict[str, str]] = field(default_factory=list)
    group: str = ""  # questions of one group, such as an article, stay in one split


@dataclass(frozen=True)
class QuestionSet:
    format: str
    corpus: list[Document] | Path
    questions: list[Question]


def shuffled_rank(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"concord:{name}".encode()).digest()[:8])


def in_split(question: Question, split: Split) -> bool:
    return split in ("all", ("dev", "test")[shuffled_rank(question.group or question.id) % 2])


def _passage(title: str, text: str, name: str = "") -> Document:
    name = name or hashlib.sha256(f"{title}\n{text}".encode()).hexdigest()[:12]
    return Document(text, id=name, metadata={"title": title})


def _squad(records: list[Any], path: Path) -> QuestionSet:
    corpus, questions = [], []
    for article in records[0]["data"]:
        title = article["title"].replace("_", " ")
        for paragraph in article["paragraphs"]:
            corpus.append(passage := _passage(title, paragraph["context"]))
            for asked in paragraph["qas"]:
                answers = [answer["text"] for answer in asked["answers"]]
                gold = [str(passage.id)] if answers else []
                questions.append(
                    Question(
                        asked["id"], asked["question"], bool(answers), answers, gold, group=title
                    )
                )
    return QuestionSet("squad", corpus, questions)


def _clapnq(records: list[Any], path: Path) -> QuestionSet:
    corpus, questions = [], []
    for record in records:
        corpus += (passages := [_passage(p["title"], p["text"]) for p in record["passages"]])
        written = record["answers"][0]["answer"] if record["answers"] else ""
        gold = [str(passage.id) for passage in passages if record["answerable"]]
        questions.append(
            Question(
                record["id"], record["question"], record["answerable"], gold=gold, written=written
            )
        )
    return QuestionSet("clapnq", corpus, questions)


def _hotpotqa(records: list[Any], path: Path) -> QuestionSet:
    corpus = [
        _passage(title, "".join(text), title) for r in records for title, text in r["context"]
    ]
    questions = [
        Question(
            r["_id"], r["question"], True, [r["answer"]], sorted({*dict(r["supporting_facts"])})
        )
        for r in records
    ]
    return QuestionSet("hotpotqa", corpus, questions)


def _mtrag(records: list[Any], path: Path) -> QuestionSet:
    passages = _records(path.with_name(path.name.replace("tasks", "passages")))
    questions = [
        Question(
            record["task_id"],
            record["question"],
            answerable=bool(record["passage_ids"]),
            gold=record["passage_ids"],
            history=[
                {
                    "role": "user" if turn["speaker"] == "user" else "assistant",
                    "content": turn["text"],
                }
                for turn in record["history"]
            ],
        )
        for record in records
        if "UNDERSPECIFIED" not in record["answerability"]
    ]
    return QuestionSet(
        "mtrag", [_passage(p["title"] or "", p["text"], p["_id"]) for p in passages], questions
    )


def _accepted(record: dict[str, Any]) -> list[str]:
    """A table's cell has the figure without the unit, which stands in its column's name."""
    answers = [str(record[key]) for key in ("answer", "evidence") if record.get(key)]
    figures = re.findall(r"\d[\d.,]*\d", answers[0]) if answers and record.get("table") else []
    return answers + sorted(figures, key=len)[-1:]


def _files(records: list[Any], path: Path) -> QuestionSet:
    """Questions about the files in the folder `files`, which lies beside them."""
    questions = [
        Question(
            record["question"],
            record["question"],
            answerable="answer" in record,
            answers=_accepted(record),
            gold=[record["file"]] if "file" in record else [],
            page=record.get("page"),
            group=record.get("file", ""),
        )
        for record in records
        if "question" in record
    ]
    return QuestionSet("files", path.with_name("files"), questions)


# By a key that only the format's first record has.
_FORMATS: dict[str, Callable[[list[Any], Path], QuestionSet]] = {
    "data": _squad,
    "answerable": _clapnq,
    "supporting_facts": _hotpotqa,
    "answerability": _mtrag,
    "question": _files,
}


def _records(path: Path) -> list[Any]:
    text = read_text(path)
    if ".jsonl" in path.suffixes:
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    return content if isinstance(content := json.loads(text), list) else [content]


def load(path: Path) -> QuestionSet:
    try:
        records = _records(path)
        return next(read for key, read in _FORMATS.items() if key in records[0])(records, path)
    except (ValueError, LookupError, TypeError, StopIteration) as error:
        raise SourceError(
            f"{path} is not in the format of SQuAD, CLAP NQ, HotpotQA or MTRAG, nor JSON Lines "
            f"with a question, an answer and a file in each ({type(error).__name__}: {error})."
        ) from None


def leaving_out(data: QuestionSet, question: Question) -> dict[str, Any] | None:
    """A filter that hides the question's whole article or file, where the set has those."""
    if not question.group or not question.answerable:
        return None
    return {"source" if data.format == "files" else "title": {"$ne": question.group}}


def sample(data: QuestionSet, split: Split, size: int) -> list[Question]:
    """Up to `size` answerable questions and as many unanswerable ones, the same on every run."""
    asked = sorted(
        (q for q in data.questions if in_split(q, split)), key=lambda q: shuffled_rank(f"#{q.id}")
    )
    return [q for kind in (True, False) for q in [q for q in asked if q.answerable == kind][:size]]
