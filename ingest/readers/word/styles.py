"""Word's paragraph styles, which inherit from one another."""

import re
from collections.abc import Iterator

from ingest.readers.archive import Element, attribute

_MAX_INHERITANCE = 20  # also ends a circle
_HEADING_NAME = re.compile(r"heading ?([1-9])", re.IGNORECASE)
_BODY_TEXT_OUTLINE = 9


def setting(element: Element, path: str) -> str:
    """The value at a path such as "pPr/outlineLvl", or ""."""
    return attribute(element.find("/".join(f"{{*}}{step}" for step in path.split("/"))), "val")


class Styles:
    def __init__(self, root: Element) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in root.iter("{*}style")}

    def inherited(self, style_id: str, path: str) -> str:
        return next(filter(None, (setting(style, path) for style in self._lineage(style_id))), "")

    def heading_levels(self) -> dict[str, int]:
        """By style id, escaped for a style map."""
        levels = {f"Heading{level}": level for level in range(1, 10)}
        for style_id, style in self._by_id.items():
            escaped = re.sub(r"([^A-Za-z])", r"\\\1", style_id)
            outline = self.inherited(style_id, "pPr/outlineLvl")
            if named := _HEADING_NAME.fullmatch(setting(style, "name")):
                levels[escaped] = int(named[1])
            elif outline.isdecimal() and int(outline) < _BODY_TEXT_OUTLINE:
                levels[escaped] = int(outline) + 1
        return levels

    def _lineage(self, style_id: str) -> Iterator[Element]:
        for _ in range(_MAX_INHERITANCE):
            if (style := self._by_id.get(style_id)) is None:
                return
            yield style
            style_id = setting(style, "basedOn")
