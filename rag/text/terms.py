"""The terms of keyword search: stemmed words, pairs of unspaced characters, and identifiers."""

import re
import threading

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from rag.text.folding import fold

STOP_WORDS = frozenset(
    """a about also am an and any are as at be been being but by can could did do does for from
    had has have he her him his how i if in into is it its me my no not of on or our s she should
    so such t than that the their them then there these they this those to us was we were what
    when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(f"[{UNSPACED}]+")
_COMPOUND = re.compile(r"[^\W_]+(?:[-_.:/#][^\W_]+)*")
_DIGIT = re.compile(r"\d")
_RUNS = re.compile(r"\d+|[^\W\d_]+")
# Small numbers, years, decimals, times, ordinals and decades name nothing in particular.
_ORDINARY_NUMBER = re.compile(r"\d{1,3}|(19|20)\d\d|\d+[.:]\d+|\d+(st|nd|rd|th|s)")
_RECORD_NUMBER = re.compile(
    r"(?:^(?=\d+$)|#|\b(?:id|no\.?|number|record|order|ticket|invoice|issue|item|review|bug) #?)"
    r"(\d+)\b(?![-.,]\d)",
    re.IGNORECASE,
)


def word_analyser() -> TextAnalyzer:
    """Splits what `spaced` returns."""
    return (
        TextAnalyzerBuilder(Tokenizer.regex(r"[\p{L}\p{N}\p{M}]+"))
        .filter(Filter.custom_stopword(sorted(STOP_WORDS)))
        .filter(Filter.remove_long(200))
        .filter(Filter.stemmer("english"))
        .build()
    )


_ANALYSER = word_analyser()
_ANALYSER_LOCK = threading.Lock()  # an analyser serves one thread at a time


def spaced(text: str) -> str:
    """Folded text, in which each character of an unspaced script, and each pair, is a word."""
    folded = fold(text)
    return folded if folded.isascii() else _UNSPACED_RUN.sub(_characters_and_pairs, folded)


def _characters_and_pairs(match: regex.Match[str]) -> str:
    run = match[0]
    return f" {' '.join([*run, *(run[i : i + 2] for i in range(len(run) - 1))])} "


def words(text: str) -> list[str]:
    with _ANALYSER_LOCK:
        return _ANALYSER.analyze(spaced(text))


def record_numbers(query: str) -> set[str]:
    """Numbers too ordinary to be identifiers, unless they stand alone or as in "order 417"."""
    return set(_RECORD_NUMBER.findall(query.strip()))


def identifiers(spaced_text: str) -> set[str]:
    """Codes such as ERR-4471 or 2018-23-51, spelled so that ERR4471 and err_4471 are the same."""
    found = set()
    for compound in filter(_DIGIT.search, _COMPOUND.findall(spaced_text)):
        for code in {compound, *re.split(r"[/:#]|\.(?=\D)", compound)}:
            if (
                3 <= len(code) <= 100
                and _DIGIT.search(code)
                and not _ORDINARY_NUMBER.fullmatch(code)
            ):
                found.add("-".join(_RUNS.findall(code)))
    return found
