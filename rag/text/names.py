"""Names and codes, told by their capitals and digits. Quick, and good enough to link texts."""

import regex

from rag.text.terms import STOP_WORDS

_WORD = r"(?:\p{Lu}\.|\p{L}*\p{Lu}[\w&]*|\p{L}+\d\w*)(?:[-'’](?!s\b)\w+)*"
_NAME = regex.compile(
    rf"\b{_WORD}(?: (?:(?:of|the|of the|de|van|von|&) )?{_WORD}| \d\w*(?![.,]\d))*"
)
# Words that have a capital only because they start a question or a sentence.
_OPENERS = STOP_WORDS | frozenset(
    """according after although because before between compare define describe despite during each
    explain find give hello hi however let list many most much name now ok okay once only please
    show since some summarise summarize tell thank thanks though under until well while yes
    """.split()  # noqa: SIM905
)


def names(text: str, at_sentence_start: bool = True) -> list[str]:
    """With `at_sentence_start=False`, a lone word that starts a sentence does not count."""
    found = []
    for match in _NAME.finditer(text):
        parts = match[0].split(" ")
        starts_sentence = text[: match.start()].rstrip(" \"'“(*")[-1:] in ".!?:\n"
        is_plain_word = len(parts) == 1 and parts[0].istitle() and parts[0].isalpha()
        if starts_sentence and is_plain_word and not at_sentence_start:
            continue
        while (
            parts and parts[0].lower().partition("'")[0] in _OPENERS and not _is_acronym(parts[0])
        ):
            parts.pop(0)
        if parts and not parts[0].isdigit():
            found.append(" ".join(parts))
    return list(dict.fromkeys(found))


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isupper()
