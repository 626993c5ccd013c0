"""A file's bytes, unpacked and within the limits, and those bytes as text."""

import gzip
import io
import re
import stat
import zlib
from pathlib import Path

from rag.errors import SourceError

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 1024 * MEGABYTE
MAX_UNPACKED_BYTES = 1024 * MEGABYTE

_GZIP_MAGIC = b"\x1f\x8b"
_TERMINAL_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def unpacked_name(path: Path) -> Path:
    """The file's name without a final `.gz`."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


def format_suffix(path: Path) -> str:
    return unpacked_name(path).suffix.lower()


def load_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise SourceError("not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise SourceError(
                f"over the limit of {MAX_FILE_BYTES // MEGABYTE:,} MB; split the file"
            )
        return unpacked(path.read_bytes())
    except OSError as error:
        raise SourceError((error.strerror or "could not be opened").lower()) from error


def unpacked(content: bytes) -> bytes:
    # Browsers unpack downloads without renaming them, so the name proves nothing.
    if content.startswith(_GZIP_MAGIC):
        try:
            with gzip.open(io.BytesIO(content)) as file:
                # Seeking discards what it unpacks, so a refusal costs no memory.
                size = file.seek(MAX_UNPACKED_BYTES + 1)
                check_unpacked_size(size)
                file.seek(0)
                content = file.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SourceError("damaged (the gzip data is cut short or corrupt)") from error
    if not content:
        raise SourceError("empty")
    return content


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES // MEGABYTE
        raise SourceError(f"over the limit of {limit:,} MB when unpacked; split the file")


def decode(content: bytes) -> tuple[str, list[str]]:
    """Text with "\\n" line ends, from any usual encoding, and a note if that was a guess."""
    import chardet

    content = _TERMINAL_COLOUR.sub(b"", content)  # noise in logs, and it looks like binary data
    encoding = chardet.detect(
        content,
        max_bytes=len(content) + 1,  # the first accent may come late
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise SourceError("binary content, not text")
    # Ctrl-Z ends files from old Windows programs.
    text = clean(content.decode(encoding, errors="replace")).lstrip("\ufeff").removesuffix("\x1a")
    if not text or text.isspace():
        raise SourceError("empty")
    if encoding.startswith("utf") or text.isascii():
        return text, []
    return text, [f"Read as {encoding}. If letters look wrong, save the file as UTF-8."]


def clean(text: str) -> str:
    """Text that can be stored: "\\n" line ends, no NULs, no lone surrogates."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
