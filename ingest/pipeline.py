"""Adds files and documents to a library, and removes them."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from ingest import discovery, langchain_documents
from ingest.chunking import Chunker
from ingest.embedding import embed_pending
from ingest.files import Visit, check_drive, visit
from ingest.isolation import IsolatedReader
from ingest.report import Note, Report
from rag.documents import Document, Skipped
from rag.errors import RagError, SettingsError, SourceError
from rag.library import Library
from rag.models.embedder import Embedder
from rag.progress import log, track
from rag.store import records
from rag.store.changes import Changes
from rag.store.records import Source

# Files are stored when this much is read, so that they are soon searchable and memory is bounded.
BATCH_SECONDS, BATCH_CHARACTERS = 3, 5_000_000


def ingest(
    library: Library,
    *inputs: Any,
    wait: bool = True,
    text_columns: Sequence[str] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
) -> Report:
    """Add files, folders, LangChain Documents and loaders, or bring them up to date.

    Files that have vanished from a named folder are removed. With `wait=False` this returns once
    keyword search works, and embedding goes on in the background.
    """
    if not isinstance(library, Library):
        raise SettingsError('The first argument is a library: ingest(Library(".rag"), "docs/").')
    if date_order not in (None, "day-first", "month-first"):
        raise SettingsError(f"The date order is day-first or month-first, not {date_order!r}.")
    columns = [text_columns] if isinstance(text_columns, str) else list(text_columns or ())
    options = {"text_columns": columns, "date_order": date_order}
    paths, documents = langchain_documents.split_inputs(inputs)
    found = discovery.discover(paths)

    run = _Run(library)
    vanished = [
        source
        for source in run.known.values()
        if source.is_file
        and source.name not in found.files
        and any(discovery.is_within(source.name, folder) for folder in found.folders)
        and discovery.has_vanished(source.name)
    ]
    for source in vanished:
        check_drive(source)
    run.add_files(found.files, {name: value for name, value in options.items() if value})
    run.add_documents(langchain_documents.by_source(documents))
    run.remove(vanished)
    run.note_skipped(found.skipped)
    if wait:
        embed_pending(library)
    else:
        library.background.submit(_embed_unattended, library)
    return run.report


def remove(library: Library, *paths: str | os.PathLike[str]) -> Report:
    """Take sources, or all those in a folder, out of the library. The files are not touched."""
    run = _Run(library)
    doomed: dict[Source, None] = {}
    for path in paths:
        folder = str(discovery.absolute(path))
        matching = [
            source
            for source in run.known.values()
            if source.name == os.fspath(path) or discovery.is_within(source.name, folder)
        ]
        if not matching:
            raise SourceError(
                f"The library holds nothing from {folder}. See `rag status --sources`."
            )
        doomed |= dict.fromkeys(matching)
    run.remove(doomed)
    library.storage.finish()
    return run.report


def _embed_unattended(library: Library) -> None:
    try:
        embed_pending(library)
    except RagError as error:
        log.error("Embedding stopped, and goes on with the next ingest. %s", error)


class _Run:
    def __init__(self, library: Library) -> None:
        self._library = library
        self.report = Report()
        with library.storage.catalog.reading() as db:
            self.known = {(s.name, s.is_file): s for s in records.sources(db)}

    @cached_property
    def _embedder(self) -> Embedder:
        return self._library.embedder()

    def add_files(self, names: dict[str, None], options: dict[str, Any]) -> None:
        if not names:
            return
        reader = IsolatedReader(self._library.settings.read_timeout)
        with closing(reader), track("Reading", len(names), "files") as job:

            def visits() -> Iterator[Visit]:
                for name in names:
                    yield visit(name, self.known.get((name, True)), options, reader)
                    job.advance()

            for batch in _batches(visits()):
                self._store(batch, self.known)

    def _store(self, batch: list[Visit], known: dict[tuple[str, bool], Source]) -> None:
        if any(seen.reading for seen in batch):
            self._embedder  # noqa: B018  (a download must not hold the write lock)
        with self._library.storage.changing() as changes:
            for seen in batch:
                source, before = seen.source, known.get((seen.source.name, True))
                if seen.reading:
                    self.report.notes += [Note(source.name, text) for text in seen.reading.notes]
                    self._put(
                        changes,
                        source,
                        seen.reading.documents,
                        bool(before and before.has_documents),
                    )
                    continue
                if source != before:
                    changes.restamp(source, before or Source(source.name))
                if source.problem:
                    self.report.skipped.append(Skipped(source.name, source.problem))
                else:
                    self.report.unchanged += 1

    def note_skipped(self, skipped: list[Skipped]) -> None:
        """Links and folders that were not followed are listed beside the unreadable files."""
        if skipped:
            self._store([Visit(Source(s.source, problem=s.reason)) for s in skipped], known={})

    def add_documents(self, by_source: dict[str, list[Document]]) -> None:
        if not by_source:
            return
        self._embedder  # noqa: B018
        with self._library.storage.changing() as changes:
            for name, documents in by_source.items():
                self._put(changes, Source(name, False), documents, (name, False) in self.known)

    def _put(
        self, changes: Changes, source: Source, documents: list[Document], was_known: bool
    ) -> None:
        changes.use_embedder(self._embedder.name, self._embedder.revision)
        chunker = Chunker(self._embedder, self._library.settings.chunk_tokens)
        # A record with only a title is still worth finding.
        filled = [d if d.text.strip() else replace(d, text=d.title or d.text) for d in documents]
        changed = changes.put_documents(source, filled, chunker)
        if not was_known:
            self.report.added += 1
        elif changed:
            self.report.updated += 1
        else:
            self.report.unchanged += 1

    def remove(self, sources: Iterable[Source]) -> None:
        with self._library.storage.changing() as changes:
            for source in sources:
                changes.remove_source(source)
                self.report.removed += source.has_documents


def _batches(visits: Iterable[Visit]) -> Iterator[list[Visit]]:
    batch, size, started = [], 0, time.monotonic()
    for seen in visits:
        batch.append(seen)
        size += sum(len(d.text) for d in seen.reading.documents) if seen.reading else 0
        if size > BATCH_CHARACTERS or time.monotonic() - started > BATCH_SECONDS:
            yield batch
            batch, size, started = [], 0, time.monotonic()
    if batch:
        yield batch
