"""Decides whether a file has changed, and reads it if it has."""

import hashlib
import json
import stat
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ingest.readers import Reading, ReadOptions, is_supported, read_file
from rag.errors import SourceError
from rag.store.records import Source

# Some file systems keep times to 2 s, so an edit that soon after the last can leave them the same.
SETTLED_NANOSECONDS = 2_000_000_000


@dataclass(frozen=True)
class Visit:
    source: Source  # what the catalog is to record
    reading: Reading | None = None  # None if the file is unchanged or cannot be read


def visit(name: str, known: Source | None, asked: dict[str, Any]) -> Visit:
    """A file that cannot be read keeps whatever text it had, and is marked with the reason."""
    known = known or Source(name)
    # Options hold for a file until others are given, so a plain sync does not undo them.
    options = json.loads(known.options) | asked
    source = replace(known, options=json.dumps(options, sort_keys=True), problem=None)
    path = Path(name)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("not an ordinary file")
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {source.options}"
        if stamp == known.stamp and not known.problem:
            return Visit(known)
        is_settled = time.time_ns() - status.st_mtime_ns > SETTLED_NANOSECONDS
        digest = _digest(path, source.options) if is_supported(path) else ""
        source = replace(source, stamp=stamp if is_settled else "", digest=digest)
        if digest and digest == known.digest:
            return Visit(source)
        columns = tuple(options.get("text_columns", ()))
        return Visit(source, read_file(path, ReadOptions(columns, options.get("date_order"))))
    except (SourceError, OSError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        return Visit(replace(known, problem=reason))


def _digest(path: Path, options: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(options.encode())).hexdigest()
