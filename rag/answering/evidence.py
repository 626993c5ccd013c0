"""From a question to its evidence: retrieve, rerank, read, and weigh what was found."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from rank_bm25 import BM25Plus

from rag.answering.conversation import Turn
from rag.answering.passages import Passage, Sentence
from rag.answering.questions import Kind, kind_of, subject_of, with_capitals, without_pointer
from rag.answering.untrusted import is_instruction
from rag.documents import Hit
from rag.library import Library
from rag.models.pairs import Reader, Reranker
from rag.text import terms
from rag.text.language import FOREIGN_WORDS, is_english

Retrieve = Callable[[str], list[Hit]]

CANDIDATES = 20  # passages that the reranker sees
SEARCHED_PASSAGES = 5  # whose sentences are ranked
RERANKED_SENTENCES = 10
READ_PASSAGES = 2
RETRIEVAL_LOGITS = 4.0  # what the whole range of retrieval scores is worth beside the reranker's
SURE_MARGIN = 4.0
LONG_PASSAGE = 1100  # characters
CLOSER_SENTENCES = 4
CONTENDER_LOGITS = 3.0  # a passage this near the best one is read too
# Rare in documents and common in questions, so that they would pass for the subject.
_ASKING_WORDS = set(terms.words(" ".join([*FOREIGN_WORDS, "什么 哪些 哪个 哪里 多少 谁 吗 如何"])))


@dataclass
class Evidence:
    question: str
    kind: Kind
    rarity: dict[str, float]  # of each of the question's terms
    passages: list[Passage]  # best first
    sentences: list[Sentence] = field(default_factory=list)  # best first
    links: list[Sentence] = field(default_factory=list)  # from a second document, if one is needed
    text_relevance: float = 0.0  # of the best passage without its title, which matches too easily
    # The reranker's and the reader's view of the linked sentences, read as one text.
    joined_relevance: float = -20.0
    joined_margin: float = -20.0

    def coverage(self, words: Iterable[str]) -> float:
        """The share of the question's terms among `words`, the rare ones counting most."""
        found = sum(self.rarity.get(word, 0.0) for word in set(words))
        return found / (sum(self.rarity.values()) or 1)

    @property
    def answering(self) -> Passage | None:
        """The passage whose span is the likeliest answer."""
        read = {p: p.span.margin + standing(p) for p in self.passages if p.span}
        return max(read, key=read.__getitem__, default=None)

    @property
    def short_answer(self) -> str:
        passage = self.answering
        if not passage or not passage.span or passage.span.margin < 0 or self.kind != "fact":
            return ""
        return passage.body[passage.span.start : passage.span.end].strip()


def standing(passage: Passage) -> float:
    return passage.relevance + RETRIEVAL_LOGITS * passage.retrieval


class EvidenceFinder:
    def __init__(self, library: Library) -> None:
        self._library = library

    @cached_property
    def reranker(self) -> Reranker:
        return Reranker(self._library.settings.reranker_model, self._library.settings)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self._library.settings.reader_model, self._library.settings)

    def find(self, turn: Turn, retrieve: Retrieve) -> Evidence:
        question = without_pointer(turn.question)
        passages, kind = _candidates(turn, retrieve), kind_of(question)
        # A question of a few keywords is in the language of what it finds.
        if passages and not is_english(question, when_unsure=is_english(passages[0].hit.text)):
            kind = "foreign"
        words = set(terms.words(subject_of(question))) - (
            _ASKING_WORDS if kind == "foreign" else set()
        )
        evidence = Evidence(question, kind, self._library.searcher.rarity(words), passages)
        if evidence.kind != "foreign" and evidence.passages:
            self.rerank(question, evidence.passages)
            retrieved = evidence.passages[:2]
            evidence.passages.sort(key=standing, reverse=True)
        else:
            retrieved = []
        searched = dict.fromkeys([*evidence.passages[:SEARCHED_PASSAGES], *retrieved])
        evidence.sentences = self.rank_sentences(evidence, searched)
        if evidence.kind != "foreign" and evidence.sentences:
            self._read(evidence)
        return evidence

    def rerank(self, question: str, passages: list[Passage]) -> None:
        scores = self.reranker.relevance(question, [p.prefix + p.body for p in passages])
        for passage, score in zip(passages, scores, strict=True):
            passage.relevance = score

    def rank_sentences(self, evidence: Evidence, passages: Iterable[Passage]) -> list[Sentence]:
        sentences = [sentence for passage in passages for sentence in passage.sentences]
        if not sentences:
            return []
        # Okapi's weights turn negative in so small a set, and the Plus variant's do not.
        index = BM25Plus([sentence.words or [""] for sentence in sentences], delta=0)
        for sentence, score in zip(sentences, index.get_scores(list(evidence.rarity)), strict=True):
            sentence.keywords = float(score)
        if evidence.kind == "foreign":
            return sorted(sentences, key=lambda s: -s.keywords * (s.passage.retrieval + 0.01) ** 2)
        by_keywords = sorted(sentences, key=lambda s: -s.keywords - standing(s.passage))
        # The best passage's sentences all get a hearing, as they may share no word with a question.
        own = sorted(sentences[0].passage.sentences, key=lambda s: -s.keywords)
        shortlist = list(dict.fromkeys(by_keywords[:RERANKED_SENTENCES] + own[:RERANKED_SENTENCES]))
        texts = [sentence.passage.prefix + sentence.text for sentence in shortlist]
        for sentence, score in zip(
            shortlist, self.reranker.relevance(evidence.question, texts), strict=True
        ):
            sentence.relevance = score
            # One row that answers is lost among the many of a table.
            sentence.passage.relevance = max(sentence.passage.relevance, score - 1)
        evidence.passages.sort(key=standing, reverse=True)
        return sorted(shortlist, key=lambda s: -s.relevance - standing(s.passage) / 2)

    def _read(self, evidence: Evidence) -> None:
        best = standing(evidence.passages[0])
        passages = [
            passage
            for rank, passage in enumerate(evidence.passages[: 2 * READ_PASSAGES])
            if rank < READ_PASSAGES or standing(passage) > best - CONTENDER_LOGITS
        ]
        question = with_capitals(evidence.question, " ".join(p.prefix + p.body for p in passages))
        texts = [(passage.prefix, _blank_out_instructions(passage)) for passage in passages]
        for passage, span in zip(passages, self.reader.spans(question, texts), strict=True):
            passage.span = span if passage.sentences_in(span) else None
        self._look_closer(evidence, question)
        answering = evidence.answering or evidence.passages[0]
        [evidence.text_relevance] = self.reranker.relevance(evidence.question, [answering.body])
        evidence.text_relevance = max(evidence.text_relevance, answering.relevance_nearby)

    def _look_closer(self, evidence: Evidence, question: str) -> None:
        """Both models lose an answer in a long passage, so read its best sentences on their own."""
        found = evidence.answering
        if found and found.span and found.span.margin > SURE_MARGIN:
            return
        windows: dict[str, tuple[Passage, int]] = {}
        for sentence in evidence.sentences[:CLOSER_SENTENCES]:
            passage, place = sentence.passage, sentence.passage.sentences.index(sentence)
            if len(passage.body) > LONG_PASSAGE and not sentence.is_row:
                around = passage.sentences[max(place - 1, 0) : place + 2]
                text = _blank_out_instructions(passage)[around[0].start : around[-1].end]
                windows[text] = passage, around[0].start
        spans = self.reader.spans(question, [(p.prefix, text) for text, (p, _) in windows.items()])
        scores = self.reranker.relevance(evidence.question, list(windows))
        for (passage, start), span, score in zip(windows.values(), spans, scores, strict=True):
            span = replace(span, start=start + span.start, end=start + span.end)
            passage.relevance_nearby = max(passage.relevance_nearby, score)
            passage.relevance = max(passage.relevance, score)
            if passage.sentences_in(span) and (
                not passage.span or span.margin > passage.span.margin
            ):
                passage.span = span


def _blank_out_instructions(passage: Passage) -> str:
    """The body, with every offset kept."""
    text, end = [], 0
    for sentence in passage.sentences:
        text += [re.sub(r"\S", " ", passage.body[end : sentence.start]), sentence.text]
        end = sentence.end
    return "".join(text)


def _candidates(turn: Turn, retrieve: Retrieve) -> list[Passage]:
    searches = {turn.question: 1 - turn.leaning}
    if turn.leaning:
        searches[f"{turn.question} {turn.echo}"] = turn.leaning
    passages: dict[tuple[str, str], Passage] = {}
    found = [retrieve(query) for query in searches]
    for hits, weight in zip(found, searches.values(), strict=True):
        for passage in as_passages(hits, turn.question):
            known = passages.setdefault(
                (passage.prefix, passage.body), replace(passage, retrieval=0)
            )
            known.retrieval += weight * passage.retrieval
            known.best_retrieval = max(known.best_retrieval, passage.retrieval)
    ranked = sorted(passages.values(), key=lambda passage: -passage.retrieval)
    return ranked[: max(map(len, found))]


def as_passages(hits: list[Hit], question: str) -> list[Passage]:
    """Without copies. The hits of a retriever that gives no scores are scored by rank."""
    passages: dict[tuple[str, str], Passage] = {}
    for rank, hit in enumerate(hits):
        score = hit.score / max(hits[0].score, 1) if hits[0].score > 0 else 5 / (5 + rank)
        passage = Passage(hit, score, keeps_instructions=is_instruction(question))
        passages.setdefault((passage.prefix, passage.body), passage)
    return list(passages.values())
