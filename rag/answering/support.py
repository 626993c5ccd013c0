"""The support check: does the evidence say what a written sentence says?"""

import re
from collections.abc import Iterable
from functools import cached_property

from rag.answering import facts
from rag.answering.passages import Quote, Sentence, as_quotes
from rag.answering.prompts import quote_line
from rag.answering.questions import as_statement
from rag.models.pairs import Entailment
from rag.settings import Settings
from rag.text import terms
from rag.text.folding import fold
from rag.text.language import is_english

LEAST_ENTAILMENT, SURE_ENTAILMENT = 0.5, 0.95
# A sentence made almost wholly of the evidence's words needs only not to be contradicted.
NEAR_COPY, MOST_CONTRADICTION = 0.9, 0.1
LEAST_SHARED_WORDS = 0.75  # where the entailment model does not know the language
FRAGMENT_WORDS = 4
MOST_BORROWED = 2
ANCHORS, MOST_SENTENCES = 2, 4
_VERDICT = re.compile(r"(yes|no)\b(?:[,.!:;]+\s*|$)", re.IGNORECASE)


class SupportCheck:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def entailment(self) -> Entailment:
        return Entailment(self._settings.entailment_model, self._settings)

    def support(
        self, sentence: str, shown: list[Quote], question: str = "", short_answer: str = ""
    ) -> list[Quote]:
        """The quotes that bear the sentence out, or none. `short_answer` is the reader's."""
        words = set(terms.words(sentence))
        # Where the reader found this very answer, the question's wording may stand for the text's.
        is_the_answer = bool(found := set(terms.words(short_answer))) and found <= words
        asked = set(terms.words(question)) if is_the_answer else set()
        for quotes in _candidates(words, shown) if words else []:
            premise = " ".join(map(quote_line, quotes))
            is_readable = is_english(sentence) and is_english(premise)
            if is_readable and facts.is_swapped(sentence, premise):
                continue
            if facts.unmatched(sentence, premise, question, with_names=is_readable):
                continue
            stated = set(terms.words(premise))
            borrowed = len((words - stated) & asked) if found <= stated else 0
            shared = (len(words & stated) + min(borrowed, MOST_BORROWED)) / len(words)
            if self._follows(sentence, premise, shared, is_readable):
                return quotes
        return []

    def _follows(self, sentence: str, premise: str, shared: float, is_readable: bool) -> bool:
        keeps_polarity = facts.is_negative(sentence) == facts.is_negative(
            _echoed(sentence, premise)
        )
        if not is_readable:
            return shared >= LEAST_SHARED_WORDS and keeps_polarity
        if (
            len(sentence.split()) <= FRAGMENT_WORDS
            and f" {fold(sentence).strip('.')}" in f" {fold(premise)}"
        ):
            return keeps_polarity  # a bare name or figure is no statement to entail
        entailed, contradicted = self._judge(sentence, premise)
        if not keeps_polarity:
            return entailed > SURE_ENTAILMENT and shared < NEAR_COPY
        return entailed > LEAST_ENTAILMENT or (
            shared >= NEAR_COPY and contradicted < MOST_CONTRADICTION
        )

    def _judge(self, claim: str, premise: str) -> tuple[float, float]:
        """The model takes 1,400 and 1400 for different numbers."""
        return self.entailment.judge(facts.ungrouped(claim), [facts.ungrouped(premise)])[0]

    def split_verdict(self, sentence: str) -> tuple[str, str]:
        """A leading "Yes" or "No", and the rest."""
        match = _VERDICT.match(sentence)
        return (match[0], sentence[match.end() :]) if match else ("", sentence)

    def confirms(self, verdict: str, question: str, quotes: list[Quote]) -> bool:
        """Whether the evidence gives this "Yes" or "No" to the question."""
        claim = as_statement(question)
        premise = " ".join(map(quote_line, quotes))
        entailed, contradicted = self._judge(claim, premise)
        if verdict.lower().startswith("no"):
            return contradicted > LEAST_ENTAILMENT
        return entailed > LEAST_ENTAILMENT and not facts.unmatched(claim, premise)


def _candidates(words: set[str], shown: list[Quote]) -> Iterable[list[Quote]]:
    """The likeliest sentences, then the best with what it lacks, then with the one before."""

    def overlap(sentence: Sentence, wanted: set[str] = words) -> float:
        in_prefix = wanted & set(terms.words(sentence.passage.prefix))
        return len(wanted & set(sentence.words)) + len(in_prefix - set(sentence.words)) / 2

    ranked = sorted((s for quote in shown for s in quote.sentences), key=overlap, reverse=True)
    if not ranked:
        return
    for sentence in ranked[:ANCHORS]:
        if 2 * overlap(sentence) >= overlap(ranked[0]):
            yield [Quote((sentence,))]
    # Sentence by sentence, whichever brings the most of the words that are still lacking.
    chosen, pool = [ranked[0]], list(dict.fromkeys([*ranked, *ranked[0].passage.sentences]))
    while len(chosen) < MOST_SENTENCES:
        lacking = words.difference(*(sentence.words for sentence in chosen))
        best = max(pool, key=lambda sentence: len(lacking.intersection(sentence.words)))
        if lacking.isdisjoint(best.words):
            break
        chosen.append(best)
        yield as_quotes(chosen)
    run = ranked[0].passage.sentences
    if (position := run.index(ranked[0])) and run[position - 1] not in chosen:
        yield as_quotes([*chosen, run[position - 1]])


def _echoed(sentence: str, premise: str) -> str:
    """The clauses of the premise that the sentence draws on, so no other negation counts."""
    words = set(terms.words(sentence))
    clauses = re.split(
        r"[,;:.!?()，。；] ?|\b(?:but|although|though|while|whereas|and|which)\b", premise
    )
    used = (
        c for c in clauses if 2 * len(words.intersection(own := terms.words(c))) > len(set(own))
    )
    return " ".join(used)
