"""Follows folders, and ingests again whenever something in them changes."""

import os
import threading
from collections.abc import Iterator
from typing import Any

from ingest import discovery
from ingest.pipeline import ingest
from ingest.report import Report
from rag.errors import SourceError
from rag.library import Library
from rag.progress import log

RESCAN_SECONDS = 60  # network drives send no events, and one that comes back sends none either


def follow(
    library: Library,
    *paths: str | os.PathLike[str],
    stop: threading.Event | None = None,
    **options: Any,
) -> Iterator[Report]:
    """Yields the report of a first ingest, then of each later one that found a change."""
    from watchfiles import watch

    discovery.check_paths(paths)
    stop, last = stop or threading.Event(), None
    roots = [discovery.absolute(path) for path in paths]
    while not stop.is_set():
        events = watch(
            # An editor saves by replacing a file, which only its folder's events show.
            *(root.parent if root.is_file() else root for root in roots),
            watch_filter=lambda _, name: not discovery.is_within(name, str(library.path)),
            recursive=any(root.is_dir() for root in roots),
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
            stop_event=stop,
        )
        try:
            # The first tick comes once the watch stands, so no change during an ingest is missed.
            for tick, changes in enumerate(events):
                if changes or tick % (2 * RESCAN_SECONDS) == 0:
                    report = ingest(library, *paths, **options)
                    if report.added or report.updated or report.removed or report.skipped != last:
                        yield report
                    last = report.skipped
        except (SourceError, FileNotFoundError) as error:
            log.warning("Nothing was removed; waiting for it to come back. %s", error)
            while not all(root.exists() for root in roots) and not stop.wait(1):
                pass
