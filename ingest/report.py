"""What an ingest did."""

from dataclasses import dataclass, field

from rag.documents import Skipped


@dataclass(frozen=True)
class Note:
    """Something to know about how a file was read."""

    source: str
    text: str


@dataclass
class Report:
    """The numbers count sources."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
