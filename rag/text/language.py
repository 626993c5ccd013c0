"""Tells English from other languages, since most of the models know only English."""

import regex

from rag.text.terms import STOP_WORDS

# Frequent words of German, French, Spanish, Italian, Portuguese, Dutch and the Nordic languages.
FOREIGN_WORDS = frozenset(
    """der die das den dem des ein eine einer einem einen und ist sind wird werden wurde wurden
    von mit für auf zu zum zur im nicht sich wie wer wo wann warum welche welcher welches welchen
    welchem viele als bei nach aus hatte gibt le la les un une du de et est sont dans pour sur
    avec que qui quel quelle quels quelles combien comment pourquoi où au aux à en ne pas el los
    las una del es por para qué cuál cómo cuándo dónde quién cuántos se il gli di che è della
    sono quale quando come os um uma da não qual quem foi em het een van zijn voor wat hoe waar
    welke niet op och og att är er på för til hva hvad vad""".split()  # noqa: SIM905
)
# "was", "in" and their like are words in those languages too.
_ENGLISH_WORDS = STOP_WORDS - {"was", "in", "an", "a", "so", "is", "am", "no", "do", "as", "s", "i"}
_WORD = regex.compile(r"\p{L}+")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]")
SAMPLE_CHARACTERS = 1000


def is_english(text: str, when_unsure: bool = True) -> bool:
    """A few keywords show no language, and get `when_unsure`."""
    words = _WORD.findall(text[:SAMPLE_CHARACTERS].lower())
    english = sum(word in _ENGLISH_WORDS for word in words)
    signs = sum(word in FOREIGN_WORDS for word in words)
    for word in words:
        if not word.isascii():
            # One Greek letter is a symbol and one accent a loan word; a run of Chinese is neither.
            signs += min(len(_OTHER_SCRIPT.findall(word)), 4) or 1
    if not english and signs < 2:
        return when_unsure
    return signs <= 2 * english
