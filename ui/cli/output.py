"""Results go to standard output, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Without the characters by which a document or a file name could steer a terminal."""
    return _CONTROL.sub(" ", text)


def say(text: str = "", end: str = "\n") -> None:
    print(plain(text), end=end, flush=True)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def say_json(result: Any) -> None:
    print(json.dumps(result, default=asdict, indent=2))


def say_table(rows: Sequence[Mapping[str, Any]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
