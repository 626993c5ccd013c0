"""Files to documents to chunks, into a library."""

from ingest.embedding import reembed
from ingest.pipeline import ingest, remove
from ingest.report import Report
from ingest.watching import follow

__all__ = ["Report", "follow", "ingest", "reembed", "remove"]
