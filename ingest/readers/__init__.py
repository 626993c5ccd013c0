"""Files to documents. Each format has a module, imported when its first file is read."""

from importlib import import_module
from pathlib import Path

from ingest.readers.content import format_suffix, load_bytes
from ingest.readers.reading import Reading, ReadOptions
from rag.errors import SourceError

__all__ = ["ReadOptions", "Reading", "is_supported", "read_file"]

# Each module has `read(path, content, options) -> Reading`.
_SUFFIXES_BY_MODULE = {
    "text": (".txt", ".text", ".log", ".rst", ".adoc", ".asciidoc", ".org", ".tex", ".srt", ".vtt"),
    "markdown": (".md", ".markdown", ".mdown", ".mkd", ".mdx"),
    "pdf": (".pdf",),
    "image": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp"),
    "delimited": (".csv", ".tsv", ".tab"),
    "json_lines": (".jsonl", ".ndjson"),
}
_MODULE_BY_SUFFIX = {
    suffix: module for module, suffixes in _SUFFIXES_BY_MODULE.items() for suffix in suffixes
}


def is_supported(path: Path) -> bool:
    """Whether the file's name shows a format that `read_file` reads."""
    return format_suffix(path) in _MODULE_BY_SUFFIX


def read_file(path: Path, options: ReadOptions = ReadOptions()) -> Reading:  # noqa: B008
    """Read a file, or raise a `SourceError` whose message is the reason, without the path."""
    suffix = format_suffix(path)
    if suffix not in _MODULE_BY_SUFFIX:
        raise SourceError(f"unsupported type ({suffix or 'no extension'})")
    try:
        reader = import_module(f"{__name__}.{_MODULE_BY_SUFFIX[suffix]}")
        return reader.read(path, load_bytes(path), options)
    except SourceError:
        raise
    except MemoryError as error:
        raise SourceError("too large for this computer's memory; split the file") from error
    except Exception as error:  # whatever a parser raises must cost only this file
        raise SourceError(f"could not be read ({type(error).__name__}: {error})") from error
