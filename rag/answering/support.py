"""The support check: does the evidence say what a written sentence says?"""

import re
from collections.abc import Iterable
from functools import cached_property

from rag.answering import facts
from rag.answering.passages import Quote, Sentence
from rag.answering.prompts import quote_line
from rag.answering.questions import AUXILIARY
from rag.models.pairs import Entailment
from rag.settings import Settings
from rag.text import terms
from rag.text.language import is_english

LEAST_ENTAILMENT = 0.5
# A sentence made almost wholly of the evidence's words needs only not to be contradicted.
NEAR_COPY, MOST_CONTRADICTION = 0.9, 0.1
LEAST_SHARED_WORDS = 0.75  # where the entailment model does not know the language
FRAGMENT_WORDS = 4
ANCHORS = 2
_VERDICT = re.compile(r"(yes|no)\b(?:[,.!:;]+\s*|$)", re.IGNORECASE)


class SupportCheck:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def entailment(self) -> Entailment:
        return Entailment(self._settings.entailment_model, self._settings)

    def support(self, sentence: str, shown: list[Quote], question: str) -> list[Quote]:
        """The quotes that bear the sentence out, or none."""
        words = set(terms.words(sentence))
        if not words:
            return []
        for quotes in _candidates(words, shown):
            if self._bears_out(sentence, words, quotes, question):
                return quotes
        return []

    def _bears_out(
        self, sentence: str, words: set[str], quotes: list[Quote], question: str
    ) -> bool:
        premise = " ".join(map(quote_line, quotes))
        is_readable = is_english(sentence) and is_english(premise)
        if facts.unmatched(sentence, premise, question, with_names=is_readable):
            return False
        shared = len(words & set(terms.words(premise))) / len(words)
        keeps_polarity = facts.is_negative(sentence) == facts.is_negative(
            _echoed(sentence, premise)
        )
        if len(sentence.split()) <= FRAGMENT_WORDS and len(words) <= FRAGMENT_WORDS and shared == 1:
            return keeps_polarity  # a bare name or figure is no statement to entail
        if not is_readable:
            return shared >= LEAST_SHARED_WORDS and keeps_polarity
        [(entailed, contradicted)] = self.entailment.judge(sentence, [premise])
        if shared >= NEAR_COPY:
            return keeps_polarity and (
                entailed > LEAST_ENTAILMENT or contradicted < MOST_CONTRADICTION
            )
        return entailed > LEAST_ENTAILMENT

    def split_verdict(self, sentence: str) -> tuple[str, str]:
        """A leading "Yes" or "No", and the rest."""
        match = _VERDICT.match(sentence)
        return (match[0], sentence[match.end() :]) if match else ("", sentence)

    def confirms(self, verdict: str, question: str, quotes: list[Quote]) -> bool:
        """Whether the evidence gives this "Yes" or "No" to the question."""
        claim = re.sub(rf"^{AUXILIARY} ", "", question.rstrip("? "), flags=re.IGNORECASE)
        premise = " ".join(map(quote_line, quotes))
        [(entailed, contradicted)] = self.entailment.judge(f"{claim}.", [premise])
        if verdict.lower().startswith("no"):
            return contradicted > LEAST_ENTAILMENT
        return entailed > LEAST_ENTAILMENT and not facts.unmatched(claim, premise)


def _candidates(words: set[str], shown: list[Quote]) -> Iterable[list[Quote]]:
    """The likeliest sentences, then the best with its neighbours, then with what it lacks."""

    def overlap(sentence: Sentence, wanted: set[str] = words) -> float:
        in_prefix = wanted & set(terms.words(sentence.passage.prefix))
        return len(wanted & set(sentence.words)) + len(in_prefix - set(sentence.words)) / 2

    homes = {sentence: quote for quote in shown for sentence in quote.sentences}
    ranked = sorted(homes, key=overlap, reverse=True)
    if not ranked:
        return
    for sentence in ranked[:ANCHORS]:
        if 2 * overlap(sentence) >= overlap(ranked[0]):
            yield [Quote((sentence,))]
    run = homes[ranked[0]].sentences
    position = run.index(ranked[0])
    if len(around := run[max(position - 1, 0) : position + 2]) > 1:
        yield [Quote(around)]
    rest = words - set(ranked[0].words)
    other = max(ranked, key=lambda sentence: overlap(sentence, rest))
    if other not in around and overlap(other, rest):
        yield [Quote((ranked[0],)), Quote((other,))]


def _echoed(sentence: str, premise: str) -> str:
    """The clauses of the premise that the sentence draws on, so that other negations do not count."""
    words = set(terms.words(sentence))
    clauses = re.split(
        r"[,;:.!?()，。；] ?|\b(?:but|although|though|while|whereas|and|which)\b", premise
    )
    used = (
        c for c in clauses if 2 * len(words.intersection(own := terms.words(c))) > len(set(own))
    )
    return " ".join(used)
