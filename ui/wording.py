"""Words that the command line and the window share."""

from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rag.answering.answer import Citation
    from rag.documents import Hit


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def place(found: "Hit | Citation", full_path: bool = True) -> str:
    name = found.source if full_path else PurePath(found.source).name
    if found.page is not None:
        unit = "slide" if name.lower().endswith((".pptx", ".pptm", ".odp")) else "page"
        return f"{name}, {unit} {found.page}"
    if "sheet" in found.fields and "row" in found.fields:
        return f"{name}, sheet {found.fields['sheet']}, row {found.fields['row']}"
    return name if found.document_id == found.source else f"{name}, record {found.document_id}"
