"""The parts of a written sentence that must match its evidence exactly."""

import re
from collections.abc import Iterator

from rag.answering.untrusted import ADDRESS
from rag.text import terms
from rag.text.folding import fold
from rag.text.names import names

_UNITS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_SPELLED = {word: str(n) for n, word in enumerate(_UNITS.split(), 2)} | {
    "sixteen": "16", "seventeen": "17", "eighteen": "18", "nineteen": "19", "twenty": "20",
    "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "seventy": "70", "eighty": "80",
    "ninety": "90", "hundred": "100", "thousand": "1000", "million": "m", "billion": "bn",
    "trillion": "tn",
}  # fmt: skip
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = re.compile(r"\d+(?:[.,]\d+|[ ']\d{3}(?!\d))*")
_MEASURE = re.compile(
    r"(\d[\d.,]*)[ -]?(second|minute|hour|day|week|month|year|mile|km|kg|mg|gram|ton|gb|mb|tb)s?\b"
)
_NEGATION = re.compile(
    r"\b(not|no|never|none|neither|nor|cannot|without|nicht|kein\w*|nie|pas|jamais|non|nunca|não"
    r"|niet|geen|не|нет)\b(?! only)|n't\b|[不没未无]"
)


def _readings(number: str) -> set[str]:
    """1,250.50 and 1.250,5 are the same number, and 1.250 can be either of two."""
    readings = set()
    for thousands, point in ((",", "."), (".", ",")):
        whole, _, fraction = number.partition(point)
        groups = re.split(rf"[{thousands} ']", whole)
        if all(len(group) == 3 for group in groups[1:]) and (fraction.isdigit() or not fraction):
            readings.add(f"{''.join(groups).lstrip('0')}.{fraction.rstrip('0')}")
    return readings or {number}


def _numbers(text: str, with_parts: bool) -> Iterator[set[str]]:
    for number in _NUMBER.findall(text):
        yield _readings(number)
        if with_parts and (" " in number or number in _readings(number)):
            yield from map(_readings, number.split(" ") if " " in number else number.split(","))
    for word in re.findall(r"[a-z]+", text):
        if spelled := _SPELLED.get(word.removesuffix("s")):
            yield _readings(spelled) if spelled.isdigit() else {spelled}
        elif with_parts and word in ("m", "bn", "one"):
            yield {"1." if word == "one" else word}


def unmatched(
    sentence: str, evidence: str, question: str = "", with_names: bool = True
) -> list[str]:
    """The sentence's numbers, dates, names and addresses that the evidence does not have.

    A name may also come from the question; a number may not, as it could be a false premise.
    """
    folded, claim = fold(evidence), fold(sentence)
    missing = [address for address in ADDRESS.findall(claim) if address not in folded]
    known = set().union(*_numbers(folded, with_parts=True))
    # "The two main roads" counts what the evidence lists.
    known.update(
        _SPELLED[w] + "." for w in ("two", "three", "four") if w in question.lower().split()
    )
    missing += [min(number) for number in _numbers(claim, with_parts=False) if not number & known]
    missing += terms.identifiers(claim) & _compound_codes(claim) - terms.identifiers(
        terms.spaced(evidence)
    )
    measures = set(_MEASURE.findall(folded))
    for number, unit in _MEASURE.findall(claim):
        if (number, unit) not in measures and any(number == other for other, _ in measures):
            missing.append(f"{number} {unit}")
    if with_names:
        words = set(terms.words(f"{evidence} {question}"))
        months = {_MONTHS[int(m) - 1] for m in re.findall(r"\b\d{4}-(0[1-9]|1[0-2])-\d\d", folded)}
        for name in names(sentence, at_sentence_start=False):
            missing += [
                w
                for w in terms.words(name)
                if w[0].isalpha() and w not in words and w[:3] not in months
            ]
    return missing


def is_swapped(sentence: str, passage: str) -> bool:
    """Whether the passage has the words around one of the sentence's names or numbers, but with
    another name or number between them."""
    said = " ".join(_plain_words(passage))
    others = [*names(passage, at_sentence_start=False), *_NUMBER.findall(passage)]
    rivals = {word for other in others for word in _plain_words(other)} - terms.STOP_WORDS
    for item in [*names(sentence, at_sentence_start=False), *_NUMBER.findall(sentence)]:
        before, _, after = map(_plain_words, sentence.partition(item))
        own = set(_plain_words(item))
        for left, right in ((2, 2), (3, 1), (1, 3), (4, 0), (0, 4)):
            if len(before) < left or len(after) < right:
                continue
            head, tail = " ".join(before[len(before) - left :]), " ".join(after[:right])
            gap = r"(?: \w+){1,5}?" if left and right else r"(?: \w+){1,3}"
            fillers = [
                set(f.split()) for f in re.findall(rf" ?\b{head}({gap}) ?\b{tail}\b", f" {said}")
            ]
            if fillers:
                if not any(own & f for f in fillers) and any(rivals & f for f in fillers):
                    return True
                break
    return False


def _plain_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", ungrouped(fold(text)))


def _compound_codes(claim: str) -> set[str]:
    """Codes of three or more parts, whose numbers could all be there in another order."""
    return {code for code in terms.identifiers(claim) if code.count("-") > 1}


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(fold(text)))


def ungrouped(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
