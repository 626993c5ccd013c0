"""Recognises reference lists and tables of contents, which rank below body text."""

import re

from rag.text.folding import fold

_HEADING = re.compile(
    r"[\W\d]*(references|bibliography|works cited|literature cited|citations|sources|index"
    r"|further reading|external links|(table of )?contents|list of (figures|tables|illustrations)"
    r"|literatur(verzeichnis)?|inhalt(sverzeichnis)?|bibliographie|table des matieres|sommaire"
    r"|referencias|bibliografia|indice|参考文献|目录|참고문헌|목차)\W*"
)
_CITATION = re.compile(r"\b(?:19|20)\d\d[a-z]?\b|https?://|\bdoi\b|\bISBN\b")
_PAGE_NUMBER = re.compile(r"\d\s*$|(?:\. ?){5}", re.MULTILINE)
CHARACTERS_PER_ENTRY = 350


def is_listing(headings: list[str], text: str) -> bool:
    """The text must look the part too: "References" can be a chapter about pointers."""
    if not any(_HEADING.fullmatch(fold(heading)) for heading in headings[-2:]):
        return False
    entries = max(len(_CITATION.findall(text)), len(_PAGE_NUMBER.findall(text)))
    return entries >= max(2, len(text) / CHARACTERS_PER_ENTRY)
