"""Jupyter notebooks, as Markdown: their prose, code and printed results."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ingest.readers.content import clean, decode
from ingest.readers.json_file import parse_json
from ingest.readers.markdown import markdown_document
from ingest.readers.reading import Reading, ReadOptions
from rag.errors import SourceError

MAX_OUTPUT_CHARACTERS = 10_000  # training logs would drown the rest

_NOISE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|data:[\w/+]+;base64,[\w+/=]+")
_OBJECT_ADDRESS = re.compile(r"<[^\n]*>")  # all that a plot prints: <Figure size 640x480>


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    source, notes = decode(content)
    notebook = parse_json(source)
    if not isinstance(notebook, dict) or not {"cells", "worksheets"} & notebook.keys():
        raise SourceError("damaged (it holds no notebook cells)")
    blocks, cut = [], 0
    for sheet in notebook.get("worksheets", [notebook]):  # the format before 2015 has worksheets
        for cell in sheet.get("cells", []):
            text = _joined(cell.get("source") or cell.get("input"))
            blocks.append(_fenced(text) if cell.get("cell_type") == "code" else text)
            for output in _outputs(cell):
                cut += len(output) > MAX_OUTPUT_CHARACTERS
                blocks.append(_fenced(output[:MAX_OUTPUT_CHARACTERS]))
    if not (text := "\n\n".join(filter(None, blocks))):
        raise SourceError("empty")
    if cut:
        notes.append(f"Outputs cut to their first {MAX_OUTPUT_CHARACTERS:,} characters: {cut}.")
    return Reading([markdown_document(path, text, options, file_type="ipynb")], notes)


def _outputs(cell: dict[str, Any]) -> Iterator[str]:
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        text = _joined(output.get("text") or data.get("text/markdown") or data.get("text/plain"))
        if "ename" in output:
            yield _joined(f"{output['ename']}: {output.get('evalue', '')}")
        elif not _OBJECT_ADDRESS.fullmatch(text):
            yield text


def _joined(lines: str | list[str] | None) -> str:
    return _NOISE.sub("", clean("".join(lines or ""))).strip("\n").rstrip()


def _fenced(code: str) -> str:
    """In a fence, a comment is not taken for a heading."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return code and f"{fence}\n{code}\n{fence}"
