"""Answer quality and latency on a question set, searching its whole pooled corpus."""

import re
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import regex

from evals import question_sets, stock, workspace
from evals.question_sets import Question, QuestionSet, Split
from evals.support import score_support_check, whole_quote
from ingest import ingest
from rag.answering.answer import Answer, Citation
from rag.answering.conversation import MARKER
from rag.answering.facts import ungrouped
from rag.answering.support import SupportCheck
from rag.chain import Chain, build_chain
from rag.documents import Document, Hit
from rag.errors import SourceError
from rag.library import Library
from rag.models.local_chat import LocalChatModel
from rag.progress import track
from rag.text import terms
from rag.text.folding import fold
from rag.text.sentences import sentence_spans

Scores = dict[str, float | int]
RECALL_DEPTH = 5
_REFUSAL = re.compile(
    r"do(es)?(n't| not) (know|hold|contain|mention|provide|say|specify)|no answer"
)


@dataclass(frozen=True)
class AnswersReport:
    dataset: str
    split: str
    llm: str
    systems: dict[str, Scores]


@dataclass
class Outcome:
    question: Question
    answer: Answer
    first_seconds: float  # to Concord's evidence, or to the stock stack's first token
    seconds: float
    measures: dict[str, float] = field(default_factory=dict)  # those of one system alone


def evaluate_answers(
    path: Path,
    llm: str | None = None,
    questions: int = 100,
    split: Split = "test",
    stock_questions: int = 10,
    parent: Path | None = None,
) -> AnswersReport:
    data = question_sets.load(path)
    asked = question_sets.sample(data, split, questions)
    if not asked:
        raise SourceError(f"{path} has no question in the {split} split. Try --split all.")
    with workspace.library_for(path, parent) as library:
        ingest(library, data.corpus)
        chain = build_chain(library, llm)
        chain.load_models()
        chain.invoke(asked[-1].text)
        texts = {(d.source, d.document_id): d.text for d in library.documents()}
        outcomes = _ask_all("Concord", asked, partial(_ask_concord, chain, texts))
        systems = {"concord": _summarise(outcomes) | _left_out(library, llm, data, asked)}
        systems["concord"] |= score_support_check(library, asked)
        if chain.model is not None and stock_questions:
            few = question_sets.sample(data, split, min(stock_questions, questions))
            systems["concord, same questions"] = _summarise(
                [o for o in outcomes if o.question in few]
            )
            systems["stock"] = _summarise(_ask_all("the stock stack", few, _stock_asker(chain)))
        return AnswersReport(path.name, split, llm or library.settings.llm, systems)


def _ask_all(
    system: str, asked: list[Question], ask: Callable[[Question], Outcome]
) -> list[Outcome]:
    outcomes = []
    with track(f"Asking {system}", len(asked), "questions") as job:
        for question in asked:
            outcomes.append(ask(question))
            job.advance()
    return outcomes


def _timed(pieces: Iterable[Any], started: float) -> tuple[list[Any], float, float]:
    arrivals = [(piece, time.perf_counter() - started) for piece in pieces if piece]
    seconds = time.perf_counter() - started
    return [piece for piece, _ in arrivals], arrivals[0][1] if arrivals else seconds, seconds


def _ask_concord(chain: Chain, texts: dict[tuple[str, str], str], question: Question) -> Outcome:
    request = {"question": question.text, "history": question.history}
    pieces, first, seconds = _timed(chain.stream(request), time.perf_counter())
    outcome = Outcome(question, answer := sum(pieces, Answer()), first, seconds)
    if shown := answer.citations + answer.closest:
        found = all(texts[c.source, c.document_id][c.start : c.end] == c.quote for c in shown)
        outcome.measures["quotes_verbatim"] = found
    if chain.model is not None and question.answerable and not answer.declined:
        outcome.measures["fell_back_to_quote"] = answer.quoted
        outcome.measures["had_sentence_removed"] = bool(answer.removed)
    if question.gold and question.answers and not question.history:
        hits = chain.library.search(question.text, RECALL_DEPTH)
        outcome.measures["answer_in_top_5_hits"] = any(
            _is_gold(question, hit, name) and contains(f"{hit.text} {hit.fields}", gold)
            for hit in hits
            for name in question.gold
            for gold in question.answers
        )
    if question.history and question.gold:
        ranked = [passage.hit for passage in chain.find_evidence(request).passages]
        alone = chain.library.search(question.text, RECALL_DEPTH, per_document=True)
        outcome.measures["follow_up_recall@5"] = _recall(question, ranked)
        outcome.measures["last_message_recall@5"] = _recall(question, alone)
    return outcome


def _left_out(
    library: Library, llm: str | None, data: QuestionSet, asked: list[Question]
) -> Scores:
    """Ask again with each question's whole article hidden, where the set has articles."""
    hidden = [(q, where) for q in asked if (where := question_sets.leaving_out(data, q))]
    chain, declined = build_chain(library, llm), []
    with track("Asking without each question's article", len(hidden), "questions") as job:
        for question, where in hidden:
            declined.append(chain.invoke({"question": question.text, "where": where}).declined)
            job.advance()
    return {"declined_without_article": round(statistics.mean(declined), 3)} if declined else {}


def _stock_asker(chain: Chain) -> Callable[[Question], Outcome]:
    library, model = chain.library, chain.model
    documents: dict[str, Document] = {str(n): d for n, d in enumerate(library.documents())}
    numbered = [Document("", n, d.text, d.title) for n, d in documents.items()]
    ensemble = workspace.stock_retrievers(numbered, library.settings, 4)["stock"]
    if isinstance(model, LocalChatModel):
        model = stock.local_chat_model(model.model, model.max_tokens)
        model.invoke("Say hello.")
    check = SupportCheck(library.settings)

    def ask(question: Question) -> Outcome:
        started = time.perf_counter()
        chunks, stream = stock.answer(ensemble, model, question.text)
        pieces, first, seconds = _timed(stream, started)
        text = "".join(pieces)
        homes = [documents[chunk.metadata["document_id"]] for chunk in chunks]
        cited = [Citation(home.source, None, home.document_id, "", 0, 0) for home in homes]
        answer = Answer(text, declined=bool(_REFUSAL.search(fold(text))), citations=cited)
        outcome = Outcome(question, answer, first, seconds)
        if not answer.declined:
            shown = [whole_quote(chunk.page_content) for chunk in chunks]
            said = (text[slice(*span)] for span in sentence_spans(text))
            supported = all(check.support(sentence, shown, question.text) for sentence in said)
            outcome.measures["had_unsupported_sentence"] = not supported
        return outcome

    return ask


def _is_gold(question: Question, found: Hit | Citation, name: str) -> bool:
    on_page = question.page is None or found.page == question.page
    return on_page and name in (found.document_id, Path(found.source).name)


def _recall(question: Question, ranked: list[Hit] | list[Citation]) -> float:
    top = list(dict.fromkeys(found.document_id for found in ranked))[:RECALL_DEPTH]
    best = [found for found in ranked if found.document_id in top]
    return statistics.mean(any(_is_gold(question, f, name) for f in best) for name in question.gold)


def contains(text: str, gold: str) -> bool:
    """Whole words in order, whatever their case, accents, punctuation and articles."""

    def words(passage: str) -> str:
        apart = regex.sub(f"[{terms.UNSPACED}]", r" \g<0> ", fold(passage))
        found = re.findall(r"\w+", ungrouped(apart))
        return f" {' '.join(word for word in found if word not in ('a', 'an', 'the'))} "

    return words(gold) != "  " and words(gold) in words(text)


def measure(outcome: Outcome) -> dict[str, float]:
    question, answer = outcome.question, outcome.answer
    if not question.answerable:
        return {"unanswerable_declined": answer.declined} | outcome.measures
    text = "" if answer.declined else MARKER.sub("", answer.text)
    measures: dict[str, float] = {"answerable_answered": not answer.declined}
    if question.answers:
        measures["contains_gold_answer"] = any(contains(text, gold) for gold in question.answers)
    if question.gold:
        marks = [[_is_gold(question, c, name) for name in question.gold] for c in answer.citations]
        measures["all_gold_cited"] = bool(marks) and all(map(any, zip(*marks, strict=True)))
        if question.answers:
            measures["right_and_cited"] = measures["contains_gold_answer"] and any(map(any, marks))
        if marks:
            measures["citation_precision"] = statistics.mean(map(any, marks))
    return measures | outcome.measures


def _summarise(outcomes: list[Outcome]) -> Scores:
    rows = [measure(outcome) for outcome in outcomes]
    answerable = [outcome for outcome in outcomes if outcome.question.answerable]
    scores: Scores = {"answerable": len(answerable), "unanswerable": len(rows) - len(answerable)}
    for name in dict.fromkeys(name for row in rows for name in row):
        scores[name] = round(statistics.fmean(row[name] for row in rows if name in row), 3)
    # Declining is quick, so only the questions that got an answer are timed.
    if answered := [outcome for outcome in answerable if not outcome.answer.declined]:
        lengths = (len(MARKER.sub("", outcome.answer.text).split()) for outcome in answered)
        scores["median_words"] = statistics.median(lengths)
        scores["median_first_seconds"] = round(
            statistics.median(o.first_seconds for o in answered), 3
        )
        scores["median_seconds"] = round(statistics.median(o.seconds for o in answered), 3)
    return scores
