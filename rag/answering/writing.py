"""Turns a chat model's stream into checked, cited sentences."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing

from rag.answering.answer import Answer
from rag.answering.conversation import MARKER
from rag.answering.evidence import Evidence
from rag.answering.passages import Quote
from rag.answering.prompts import NO_ANSWER
from rag.answering.support import FRAGMENT_WORDS, SupportCheck
from rag.answering.untrusted import inert
from rag.text import terms
from rag.text.sentences import sentence_spans

DECLINED = "The documents do not answer this question."
_BULLET = re.compile(r"^(?:[-*•#]+|\d{1,2}[.)])\s+|\*\*|^(?:Answer|Text): ")


class Writer:
    """Writes one answer, as pieces. The evidence, `quotes`, has been sent already."""

    def __init__(self, evidence: Evidence, quotes: list[Quote], check: SupportCheck | None) -> None:
        self._evidence, self._quotes, self._check = evidence, quotes, check
        self._cited = list(quotes)
        self._said: list[str] = []

    def quoted(self, count: int | None = None) -> Iterator[Answer]:
        is_bare = not self._said
        for number, quote in enumerate(self._quotes[:count], 1):
            text = re.sub(r"\[(\d+)\]", r"(\1)", inert(quote.text))  # a footnote is no citation
            yield Answer(self._say(f"{text} [{number}]"), quoted=is_bare)

    def written(
        self, pieces: Generator[str, None, None], shown: list[Quote], most_sentences: int | None
    ) -> Iterator[Answer]:
        """An unfinished sentence comes as a draft. `most_sentences` marks a small model."""
        count, verdict = 0, ""
        with closing(pieces):
            for text, is_finished in _sentences(pieces):
                if not is_finished:
                    yield Answer(draft="" if NO_ANSWER.startswith(text.strip()) else inert(text))
                    continue
                if NO_ANSWER in text and not self._said and most_sentences is None:
                    yield Answer(DECLINED, declined=True)
                    return
                sentence = _BULLET.sub("", inert(text))
                if self._check:
                    opening, sentence = self._check.split_verdict(sentence)
                    verdict = verdict or opening
                if not re.search(r"\w", sentence) or any(sentence in said for said in self._said):
                    continue
                yield self._checked(verdict, sentence, shown)
                count, verdict = count + 1, ""
                if count == most_sentences:
                    break
        if verdict and not self._said and self._confirms(verdict, self._quotes):
            yield Answer(self._say(f"{verdict.strip(' ,.!:;')}."))
            yield from self.quoted()
        elif not self._said:
            yield from self.quoted()
        elif most_sentences and self._misses_the_point():
            yield from self.quoted(1 if self._evidence.short_answer else None)

    def _checked(self, verdict: str, sentence: str, shown: list[Quote]) -> Answer:
        if not self._check:
            return Answer(self._say(sentence))
        support = self._check.support(
            sentence, shown, self._evidence.question, self._evidence.short_answer
        )
        if not support or not self._fragment_fits(sentence):
            return Answer(removed=[verdict + sentence])
        removed = []
        if verdict and not self._confirms(verdict, support):
            removed, verdict = [verdict.strip(" ,.!:;")], ""
            sentence = sentence[0].upper() + sentence[1:]
        known = len(self._cited)
        numbers = sorted({self._number(quote) for quote in support})
        text = self._say(f"{verdict}{sentence} {''.join(f'[{number}]' for number in numbers)}")
        return Answer(text, citations=[q.citation() for q in self._cited[known:]], removed=removed)

    def _fragment_fits(self, sentence: str) -> bool:
        """A bare name or figure is true of something, so it must be the one that was found."""
        if len(sentence.split()) > FRAGMENT_WORDS:
            return True
        found = terms.words(self._evidence.short_answer)
        said = set(terms.words(sentence))
        if found:
            return set(found) <= said or said <= set(found)
        return said <= {*terms.words(self._quotes[0].text), *self._evidence.rarity}

    def _confirms(self, verdict: str, quotes: list[Quote]) -> bool:
        return bool(self._check and self._check.confirms(verdict, self._evidence.question, quotes))

    def _number(self, quote: Quote) -> int:
        for number, cited in enumerate(self._cited, 1):
            if set(quote.sentences) <= set(cited.sentences):
                return number
        self._cited.append(quote)
        return len(self._cited)

    def _say(self, text: str) -> str:
        self._said.append(text)
        return text if len(self._said) == 1 else f" {text}"

    def _misses_the_point(self) -> bool:
        """A small model can write what is true and yet leave out the answer."""
        said = terms.words(MARKER.sub("", " ".join(self._said)))
        only_repeats = self._evidence.kind != "yes-no" and set(said) <= set(self._evidence.rarity)
        return only_repeats or not set(terms.words(self._evidence.short_answer)) <= set(said)


def _sentences(pieces: Iterator[str]) -> Iterator[tuple[str, bool]]:
    """After each piece, any sentences that it finished, and then the unfinished rest."""
    rest = ""
    for piece in pieces:
        rest = MARKER.sub("", rest + piece)  # citations come from offsets, not from the model
        line, newline, after = rest.rpartition("\n")
        if newline:
            for part in line.split("\n"):
                yield from ((part[slice(*span)], True) for span in sentence_spans(part))
            rest = after
        if len(spans := sentence_spans(rest)) > 1:
            yield from ((rest[slice(*span)], True) for span in spans[:-1])
            rest = rest[spans[-1][0] :]
        yield rest, False
    yield from ((rest[slice(*span)], True) for span in sentence_spans(rest))
