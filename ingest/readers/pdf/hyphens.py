"""Tells a hyphen that the typesetter added from one that belongs to the word."""

import re
from collections.abc import Iterable
from itertools import pairwise

_WORD = re.compile(r"\w+(?:-\w+)*-?")
_LAST_WORD = re.compile(r"(\w{1,40})-$")
_FIRST_WORD = re.compile(r"\w+")
SOFT_HYPHEN = "\xad"


class Spellings:
    """The document is its own dictionary, so this works in any language."""

    def __init__(self, lines: Iterable[str]) -> None:
        texts = [line.lower() for line in lines]
        breaks = [parts for pair in pairwise(texts) if (parts := _parts(*pair))]
        unbroken = re.sub(r"-\n\w+", "-", "\n".join(texts))
        self._words: set[str] = set()
        for word in set(_WORD.findall(unbroken)):
            pieces = word.split("-")[:-2] if word.endswith("-") else word.split("-")
            self._words.update(pieces, map("-".join, pairwise(pieces)))
        joined = sum(head + tail in self._words for head, tail in breaks)
        hyphenated = sum(f"{head}-{tail}" in self._words for head, tail in breaks)
        # Word processors break lines only at hyphens that are already there.
        self._splits_words = joined >= hyphenated

    def is_split_word(self, line: str, following: str) -> bool:
        parts = _parts(line, following)
        if not parts or not "".join(parts).isalpha():  # 2018-23-51, COVID-19
            return False
        head, tail = parts[0].lower(), parts[1].lower()
        if f"{head}-{tail}" in self._words:
            return False
        if head + tail in self._words:
            return True
        is_name = parts[1][0].isupper() and not parts[0].isupper()  # Smith-Jones
        are_words = min(len(head), len(tail)) > 2 and {head, tail} <= self._words
        in_compound = line.lower().endswith(f"-{head}-")  # state-of-the-art
        return self._splits_words and not (is_name or are_words or in_compound)


def _parts(line: str, following: str) -> tuple[str, str] | None:
    if not line.endswith("-"):
        return None
    head, tail = _LAST_WORD.search(line[-41:]), _FIRST_WORD.match(following)
    return (head[1], tail[0]) if head and tail else None
