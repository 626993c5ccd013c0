"""One spelling for text that differs only in case, accents, width or kind of dash."""

import unicodedata

import regex

# Marks on other scripts, such as Devanagari vowels and Japanese voicing, are part of the letter.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cs}]")
_DASHES = regex.compile(r"[‐‑‒–−]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_SURROGATES = regex.compile(r"[\p{Cs}\0]")


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = _DASHES.sub("-", _INVISIBLE.sub("", text)).translate(_PLAIN)
    return unicodedata.normalize("NFC", text)


def storable(text: str) -> str:
    """The text with spaces for NULs and lone surrogates, which no tokenizer or database takes."""
    return _SURROGATES.sub(" ", text)
