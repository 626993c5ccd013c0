"""Files to documents. Each format has a module, imported when its first file is read."""

import re
from importlib import import_module
from pathlib import Path

from ingest.readers.content import format_suffix, load_bytes, unpacked_name
from ingest.readers.reading import Reading, ReadOptions
from rag.errors import SourceError

__all__ = ["ReadOptions", "Reading", "has_own_parser", "is_supported", "read_content", "read_file"]

_PROSE = ".txt .text .log .adoc .asciidoc .org .tex .bib .srt .vtt .ics .vcf .diff .patch"
_SETTINGS = ".yaml .yml .toml .ini .cfg .conf .properties .xml .jsonc .json5 .tf .proto .graphql"
_CODE = """
    .py .pyi .js .mjs .cjs .jsx .ts .tsx .vue .svelte .css .scss .less .java .kt .kts .scala .groovy
    .gradle .c .h .cc .cpp .cxx .hpp .cu .cs .fs .vb .go .rs .swift .m .mm .dart .zig .rb .php .pl
    .pm .lua .r .jl .hs .ml .ex .exs .erl .clj .lisp .el .f90 .asm .sql .sh .bash .zsh .fish .ps1
    .bat .cmd .mk .cmake
"""
# Each module has `read(path, content, options) -> Reading`.
_SUFFIXES_BY_MODULE = {
    "text": f"{_PROSE} {_SETTINGS} {_CODE}",
    "markdown": ".md .markdown .mdown .mkd .mdx .rmd .qmd",
    "rst": ".rst .rest",
    "notebook": ".ipynb",
    "pdf": ".pdf",
    "image": ".png .jpg .jpeg .tif .tiff .webp .bmp",
    "word": ".docx .docm .dotx",
    "slides": ".pptx .pptm",
    "open_document": ".odt .ott .odp",
    "rtf": ".rtf",
    "web": ".html .htm .xhtml",
    "epub": ".epub",
    "mail": ".eml .mbox",
    "workbook": ".xlsx .xlsm .xls .ods",
    "delimited": ".csv .tsv .tab",
    "json_file": ".json",
    "json_lines": ".jsonl .ndjson",
    "parquet": ".parquet",
}
_MODULE_BY_SUFFIX = {
    suffix: module
    for module, suffixes in _SUFFIXES_BY_MODULE.items()
    for suffix in suffixes.split()
}
_TEXT_BY_NAME = re.compile(
    r"(readme|licen[cs]e|copying|copyright|notice|authors|contributors|contributing|changelog"
    r"|changes|history|news|install|todo|notes|faq|(gnu)?makefile|dockerfile|jenkinsfile|gemfile"
    r"|rakefile|procfile|justfile)([-_]\w+)?",
    re.IGNORECASE,
)


def is_supported(path: Path) -> bool:
    """Whether the file's name shows a format that `read_file` reads."""
    return _module_for(path) is not None


def has_own_parser(path: Path) -> bool:
    """Whether the file goes to a parsing library, which could crash or hang on it."""
    return _module_for(path) not in (None, "text", "markdown", "delimited", "json_lines")


def read_file(path: Path, options: ReadOptions = ReadOptions()) -> Reading:  # noqa: B008
    """Read a file, or raise a `SourceError` whose message is the reason, without the path."""
    return read_content(path, None, options)


def read_content(path: Path, content: bytes | None, options: ReadOptions) -> Reading:
    """As `read_file`, where the bytes may be at hand already, as an attachment's are."""
    module = _module_for(path)
    if module is None:
        raise SourceError(f"unsupported type ({format_suffix(path) or 'no extension'})")
    try:
        reader = import_module(f"{__name__}.{module}")
        return reader.read(path, load_bytes(path) if content is None else content, options)
    except SourceError:
        raise
    except MemoryError as error:
        raise SourceError("too large for this computer's memory; split the file") from error
    except RecursionError as error:
        raise SourceError("nested too deeply") from error
    except Exception as error:  # whatever a parser raises must cost only this file
        raise SourceError(f"could not be read ({type(error).__name__}: {error})") from error


def _module_for(path: Path) -> str | None:
    if suffix := format_suffix(path):
        return _MODULE_BY_SUFFIX.get(suffix)
    return "text" if _TEXT_BY_NAME.fullmatch(unpacked_name(path).name) else None
