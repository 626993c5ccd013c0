"""How well the support check keeps true sentences, and catches ones that were altered."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from evals.question_sets import Question
from rag.answering.passages import Passage, Quote
from rag.answering.support import SupportCheck
from rag.documents import Hit
from rag.library import Library
from rag.progress import track
from rag.text.names import names
from rag.text.sentences import sentence_spans

_VERB = r"\b(is|are|was|were|has|have|had|can|could|will|would|does|do|did)"


def whole_quote(text: str, title: str = "") -> Quote:
    """A bare text as evidence, for checking a sentence that the chain did not write."""
    return Quote(tuple(Passage(Hit(text, 0, "", None, "", {}, title, 0, len(text)), 0).sentences))


def alterations(sentence: str, passage: str, other: str, seed: str) -> Iterator[tuple[str, str]]:
    """Half of the swaps take a number or a name from the same passage, which is the hard case."""
    chance = random.Random(seed)
    for kind, find in (
        ("number", re.compile(r"\b\d+(?:[.,]\d+)*\b").findall),
        ("name", lambda text: names(text, at_sentence_start=False)),
    ):
        pool = passage if chance.random() < 0.5 else other
        # A part of what the sentence says, such as a surname alone, would leave it true.
        foreign = [x for x in find(pool) if not any(part in sentence for part in x.split())]
        if (own := find(sentence)) and foreign:
            yield kind, sentence.replace(chance.choice(own), chance.choice(foreign), 1)
    if re.search(rf"{_VERB} not\b", sentence):
        yield "negation", re.sub(rf"{_VERB} not\b", r"\1", sentence, count=1)
    elif re.search(rf"{_VERB} ", sentence):
        yield "negation", re.sub(rf"{_VERB} ", r"\1 not ", sentence, count=1)


def score_support_check(library: Library, asked: list[Question]) -> dict[str, float]:
    """On the questions that come with a written answer; nothing where there are none."""
    written = [question for question in asked if question.written and question.gold]
    if not written:
        return {}
    check, results = SupportCheck(library.settings), defaultdict(list)
    documents = {document.document_id: document for document in library.documents()}
    with track("Checking true and altered answers", len(written), "answers") as job:
        for number, question in enumerate(written):
            gold, other = documents[question.gold[0]], documents[written[number - 1].gold[0]]
            shown = [whole_quote(gold.text, gold.title)]
            for span in sentence_spans(question.written):
                sentence = question.written[slice(*span)]
                results["true_sentences_kept"].append(bool(check.support(sentence, shown)))
                for kind, altered in alterations(sentence, gold.text, other.text, sentence):
                    is_caught = not check.support(altered, shown)
                    results["altered_sentences_caught"].append(is_caught)
                    results[f"altered_{kind}_caught"].append(is_caught)
            job.advance()
    return {name: round(fmean(values), 3) for name, values in results.items()}
