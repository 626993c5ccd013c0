"""Progress of long jobs: bars on a terminal, lines in the `rag` log, and a list for the window."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

BYTES = "bytes"
LOG_EVERY_SECONDS = 10

log = logging.getLogger("rag")
log.addHandler(logging.NullHandler())


def size_in_words(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


@dataclass(eq=False)
class Job:
    label: str
    total: int | None = None
    unit: str = ""
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    _logged: float = field(default_factory=time.monotonic)

    def advance(self, amount: int = 1) -> None:
        self.done += amount
        if _display is None and time.monotonic() - self._logged > LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            log.info("%s", self)

    def __str__(self) -> str:
        elapsed = max(time.monotonic() - self.started, 1e-6)
        if not self.total:
            return f"{self.label} ({elapsed:.0f} s)"
        rate = self.done / elapsed
        if self.unit == BYTES:
            done, total, speed = map(size_in_words, (self.done, self.total, rate))
        else:
            done, total, speed = f"{self.done:,}", f"{self.total:,} {self.unit}", f"{rate:,.1f}"
        left = timedelta(seconds=round(max(self.total - self.done, 0) / rate)) if rate else "?"
        return f"{self.label}: {done} of {total}, {speed}/s, {left} left"


_jobs: list[Job] = []
_display: "Live | None" = None
_lock = threading.Lock()


def running_jobs() -> list[Job]:
    return list(_jobs)


@contextmanager
def track(label: str, total: int | None = None, unit: str = "") -> Iterator[Job]:
    """Show a job for as long as the block runs."""
    global _display
    job = Job(label, total, unit)
    with _lock:
        _jobs.append(job)
        if _display is None and sys.stderr is not None and sys.stderr.isatty():
            _display = _start_display()
    if _display is None and not total:
        log.info("%s", label)
    try:
        yield job
        if _display is None and total:
            log.info("%s", job)
    finally:
        with _lock:
            _jobs.remove(job)
            if _display is not None and not _jobs:
                _display.stop()
                _display = None


def _start_display() -> "Live":
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def bars() -> "RenderableType":
        grid = Table.grid(padding=(0, 1))
        for job in running_jobs():
            grid.add_row(ProgressBar(job.total, job.done, width=20), Text(str(job)))
        return grid

    console = Console(stderr=True)
    display = Live(get_renderable=bars, console=console, transient=True, redirect_stdout=False)
    display.start()
    return display
