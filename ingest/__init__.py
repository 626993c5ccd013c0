"""Files to documents to chunks, into a library."""

from ingest.embedding import reembed
from ingest.pipeline import ingest, remove
from ingest.report import Report

__all__ = ["Report", "ingest", "reembed", "remove"]
