"""The numbers that Word puts before clauses, headings and list items, and does not store."""

import re

from ingest.readers.archive import Element, attribute
from ingest.readers.word.styles import Styles, setting

_ROMAN = (100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv")
_LARGEST_SPELLED = 399


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {attribute(node, "numId"): node for node in root.findall("{*}num")}
        self._schemes = {
            attribute(node, "abstractNumId"): _levels(node)
            for node in root.findall("{*}abstractNum")
        }
        self._counts: dict[str, dict[int, int]] = {}  # lists with one scheme count together
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, paragraph: Element) -> str:
        """Such as "4.2" or "(b)". Call it for each paragraph in turn."""
        list_id, level = self._place(paragraph)
        if (instance := self._lists.get(list_id)) is None:
            return ""
        scheme = setting(instance, "abstractNumId")
        levels = self._schemes.get(scheme, {}) | _levels(instance)
        if level not in levels or setting(levels[level], "numFmt") in ("bullet", "none"):
            return ""

        def start(depth: int) -> int:
            return int(setting(levels[depth], "start") or 1)

        counts = {at: n for at, n in self._counts.get(scheme, {}).items() if at <= level}
        counts[level] = counts[level] + 1 if level in counts else start(level)
        if (list_id, level) not in self._begun:
            self._begun.add((list_id, level))
            counts[level] = _restarts(instance).get(level, counts[level])
        self._counts[scheme] = counts

        def spell(placeholder: re.Match[str]) -> str:
            if (depth := int(placeholder[1]) - 1) not in levels:
                return ""
            is_legal = levels[level].find("{*}isLgl") is not None  # 1.1 under Article I
            form = "decimal" if is_legal else setting(levels[depth], "numFmt")
            return _spelled(counts.get(depth, start(depth)), form)

        return re.sub(r"%(\d)", spell, setting(levels[level], "lvlText"))

    def _place(self, paragraph: Element) -> tuple[str, int]:
        if paragraph.find("{*}pPr/{*}rPr/{*}del") is not None:  # a tracked deletion
            return "", 0
        style = setting(paragraph, "pPr/pStyle")
        list_id, level = (
            setting(paragraph, path) or self._styles.inherited(style, path)
            for path in ("pPr/numPr/numId", "pPr/numPr/ilvl")
        )
        return list_id, int(level or 0)


def _levels(parent: Element) -> dict[int, Element]:
    return {int(attribute(level, "ilvl", "0")): level for level in parent.iter("{*}lvl")}


def _restarts(instance: Element) -> dict[int, int]:
    return {
        int(attribute(override, "ilvl", "0")): int(start)
        for override in instance.iter("{*}lvlOverride")
        if (start := setting(override, "startOverride"))
    }


def _spelled(number: int, form: str) -> str:
    if not 0 < number <= _LARGEST_SPELLED or not form.endswith(("Letter", "Roman")):
        return f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter"):
        rounds, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    else:
        text = ""
        for value, numeral in (*_ROMAN, (1, "i")):
            times, number = divmod(number, value)
            text += numeral * times
    return text.upper() if form.startswith("upper") else text
