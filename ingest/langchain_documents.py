"""LangChain Documents and loaders as documents of a library."""

import hashlib
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from ingest.discovery import absolute
from rag.documents import Document, Fields, Scalar, page_of
from rag.errors import SourceError
from rag.text.folding import storable

NO_SOURCE = "documents"


def split_inputs(inputs: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """The paths among the inputs, and the LangChain Documents, with loaders and lists opened."""
    paths: list[Any] = []
    documents: list[Any] = []
    for item in _flatten(inputs):
        (paths if isinstance(item, str | os.PathLike) else documents).append(item)
    return paths, documents


def _flatten(inputs: Iterable[Any]) -> Iterator[Any]:
    for item in inputs:
        if isinstance(item, str | os.PathLike) or hasattr(item, "page_content"):
            yield item
        elif hasattr(item, "lazy_load"):
            try:
                yield from item.lazy_load()
            except Exception as error:  # a loader may raise anything
                raise SourceError(f"{type(item).__name__} failed: {error}") from error
        elif isinstance(item, Iterable) and not isinstance(item, bytes | Mapping):
            yield from _flatten(item)
        else:
            raise SourceError(
                f"Cannot ingest a {type(item).__name__}. Give paths, Documents or loaders."
            )


def by_source(documents: Iterable[Any]) -> dict[str, list[Document]]:
    """Each source's documents. Of two with one id, the later stands."""
    grouped: dict[str, dict[str, Document]] = defaultdict(dict)
    variants: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for given in documents:
        metadata, text = dict(given.metadata), storable(given.page_content)
        source = storable(str(metadata.get("source") or NO_SOURCE))
        if "source" in metadata and os.path.isfile(source):  # noqa: PTH113
            source = str(absolute(source))
        fields = _fields(metadata)
        document_id = given.id and storable(given.id)
        if not document_id:
            # Equal texts with other metadata, such as two rows of a table, are both kept.
            seen = variants[source, text]
            copy = seen.setdefault(json.dumps(fields), len(seen))
            digest = hashlib.sha256(text.encode()).hexdigest()[:16]
            document_id = f"{digest}-{copy}" if copy else digest
        title, pages = str(fields.get("title") or ""), (0,) * (page_of(metadata) or 0)
        grouped[source][document_id] = Document(source, document_id, text, title, fields, pages)
    return {source: list(documents.values()) for source, documents in grouped.items()}


def _fields(metadata: Mapping[Any, Any], prefix: str = "") -> Fields:
    fields: Fields = {}
    for key, value in metadata.items():
        name = storable(f"{prefix}{key}")
        if isinstance(value, Mapping):
            fields |= _fields(value, f"{name}.")
        elif isinstance(value, list | tuple | set) or getattr(value, "ndim", 0) == 1:
            value = sorted(value, key=str) if isinstance(value, set) else value
            fields[name] = [item for item in map(_scalar, value) if item is not None]
        else:
            fields[name] = _scalar(value)
    return fields


def _scalar(value: Any) -> Scalar | None:
    if getattr(value, "ndim", None) == 0:  # a NumPy number
        value = value.item()
    value = float(value) if isinstance(value, Decimal) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, int | float):
        return value
    return value.isoformat() if isinstance(value, date) else storable(str(value))
