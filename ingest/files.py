"""Decides whether a file has changed, and reads it if it has."""

import hashlib
import json
import stat
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ingest.isolation import IsolatedReader
from ingest.readers import Reading, ReadOptions, is_supported
from ingest.readers.content import MAX_FILE_BYTES
from rag.errors import SourceError
from rag.store.records import Source

# Some file systems keep times to 2 s, so an edit that soon after the last can leave them the same.
SETTLED_NANOSECONDS = 2_000_000_000


@dataclass(frozen=True)
class Visit:
    source: Source  # what the catalog is to record
    reading: Reading | None = None  # None if the file is unchanged or cannot be read


def visit(name: str, known: Source | None, asked: dict[str, Any], reader: IsolatedReader) -> Visit:
    """A file that cannot be read keeps whatever text it had, and is marked with the reason."""
    known = known or Source(name)
    # Options hold for a file until others are given, so a plain sync does not undo them.
    options = json.loads(known.options) | asked
    written, path, stamp = json.dumps(options, sort_keys=True), Path(name), ""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("not an ordinary file")
        stamp = str(status.st_dev)
        if is_supported(path) and time.time_ns() - status.st_mtime_ns > SETTLED_NANOSECONDS:
            stamp += f" {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {written}"
            if stamp == known.stamp:
                return Visit(known)
        can_be_read = is_supported(path) and status.st_size <= MAX_FILE_BYTES
        source = Source(name, True, stamp, _digest(path, written) if can_be_read else "", written)
        if source.digest and source.digest == known.digest:
            return Visit(source)
        columns = tuple(options.get("text_columns", ()))
        return Visit(source, reader.read(path, ReadOptions(columns, options.get("date_order"))))
    except SourceError as error:  # it would fail the same way again, so the stamp stands
        return Visit(replace(known, stamp=stamp, problem=str(error)))
    except OSError as error:
        return Visit(replace(known, stamp="", problem=error.strerror or str(error)))


def check_drive(vanished: Source) -> None:
    """An unplugged drive can leave an empty folder where it was, on another device."""
    folder = next(parent for parent in Path(vanished.name).parents if parent.is_dir())
    device = vanished.stamp.partition(" ")[0]
    if device and device != str(folder.stat().st_dev) and not any(folder.iterdir()):
        raise SourceError(
            f"{folder} is empty, and is not on the drive that held its files. Connect the drive, "
            "or take them out with `rag remove`."
        )


def _digest(path: Path, options: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(options.encode())).hexdigest()
