"""Chooses the sentences to quote, with the neighbours that they need to make sense."""

import re

from rag.answering.evidence import SURE_MARGIN, Evidence, standing
from rag.answering.passages import Quote, Sentence, as_quotes

RIVAL_LOGITS = 3.0
RIVAL_RETRIEVAL = 0.7  # of the best passage's score, where only keywords can judge
EXPLANATION_WORDS, LIST_WORDS = 60, 150
_LEANS_BACK = re.compile(r"(It|Its|They|Their|He|His|She|Her|This|These|That|Those|Such)\b")
_LIST_ITEM = re.compile(r"[-*+•▪◦]|\(?\w{1,2}[.)] ")


def choose_quotes(evidence: Evidence) -> list[Quote]:
    if not evidence.sentences:
        return []
    core = _by_keywords(evidence) if evidence.kind == "foreign" else _by_models(evidence)
    chosen: list[Sentence] = []
    for sentence in core:
        chosen += [sentence, *_what_it_introduces(sentence)]
    chosen += _antecedent(core[0], evidence)
    if evidence.kind == "explanation":
        for sentence in _following(core[0]):
            if _length(chosen) >= EXPLANATION_WORDS or sentence.only_introduces:
                break
            chosen += [] if sentence in chosen or sentence.is_details else [sentence]
    return as_quotes(chosen + evidence.links)


def closest_quotes(evidence: Evidence, count: int = 3) -> list[Quote]:
    return [Quote((sentence,)) for sentence in _best_of_each_passage(evidence)[:count]]


def _best_of_each_passage(evidence: Evidence) -> list[Sentence]:
    best = {sentence.passage: sentence for sentence in reversed(evidence.sentences)}
    return [sentence for sentence in evidence.sentences if best[sentence.passage] is sentence]


def _by_keywords(evidence: Evidence) -> list[Sentence]:
    first, *others = _best_of_each_passage(evidence)
    least = RIVAL_RETRIEVAL * first.passage.retrieval
    runner_up = [s for s in evidence.sentences[1:2] if s.keywords > 0.7 * first.keywords]
    # Keywords find the subject, and the answer is as often in the sentence after it.
    runner_up += _following(first)[:1]
    return [first, *runner_up, *(s for s in others[:2] if s.passage.retrieval > least)]


def _by_models(evidence: Evidence) -> list[Sentence]:
    best, passage = evidence.sentences[0], evidence.answering
    if passage is None or passage.span is None:
        return [best]
    read = passage.sentences_in(passage.span)
    if passage.span.margin < 0:
        return [best, *read]
    rivals = [
        sentence
        for other in evidence.passages
        if other is not passage and other.span and other.span.margin > 0
        if other.span.margin + standing(other)
        > passage.span.margin + standing(passage) - RIVAL_LOGITS
        for sentence in other.sentences_in(other.span)
    ]
    is_sure = passage.span.margin > SURE_MARGIN and evidence.kind == "fact"
    is_clearly_better = best.relevance > max(s.relevance for s in read) + RIVAL_LOGITS
    return [*read, *([] if is_sure and not is_clearly_better else [best]), *rivals[:1]]


def _following(sentence: Sentence) -> list[Sentence]:
    sentences = sentence.passage.sentences
    return sentences[sentences.index(sentence) + 1 :]


def _what_it_introduces(sentence: Sentence) -> list[Sentence]:
    """What stands under a heading, a question or a lead-in; or the rest of an item's list."""
    taken: list[Sentence] = []
    for following in _following(sentence) if sentence.only_introduces else []:
        has_enough = (
            taken and not taken[-1].only_introduces and not _LIST_ITEM.match(following.text)
        )
        if has_enough or _length(taken) > LIST_WORDS:
            break
        taken.append(following)
    return taken


def _antecedent(sentence: Sentence, evidence: Evidence) -> list[Sentence]:
    """The sentence before, where this one leans on it for what the question asks about."""
    sentences = sentence.passage.sentences
    position = sentences.index(sentence)
    if not position or not _LEANS_BACK.match(sentence.text):
        return []
    before = sentences[position - 1]
    return [before] if evidence.coverage(set(before.words) - set(sentence.words)) > 0 else []


def _length(sentences: list[Sentence]) -> int:
    return sum(len(sentence.text.split()) for sentence in set(sentences))
