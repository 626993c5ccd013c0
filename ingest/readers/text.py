"""Plain text, kept as written."""

from pathlib import Path

from ingest.readers.content import decode
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import whole_file_document


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    text, notes = decode(content)
    return Reading([whole_file_document(path, text)], notes)
