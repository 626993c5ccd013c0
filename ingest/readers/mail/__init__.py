"""Email: a document for each message, with the text of its attachments."""

import email.policy
import mimetypes
import re
from contextlib import suppress
from dataclasses import replace
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from pathlib import Path

from ingest.readers import read_content
from ingest.readers.content import check_unpacked_size, format_suffix, unpacked
from ingest.readers.mail.parts import (
    body_text,
    inner_parts,
    is_body,
    is_decoration,
    leaves,
    payload,
)
from ingest.readers.prose import Details, Prose
from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import one_line
from ingest.tables.lines import labelled
from ingest.tables.table import as_written
from rag.documents import Document
from rag.errors import SourceError

MAX_NESTING = 5  # messages attached to messages

_MBOX_SEPARATOR = re.compile(rb"^From \S*.* \d\d?:\d\d.*\r?\n(?=[\w-]+:)", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_HEADERS = ("from", "to", "cc", "subject", "date")
# The strict parsers of addresses raise on much real mail, and the text is all that is needed.
_LENIENT_HEADERS = HeaderRegistry()
for _name in _HEADERS:
    _LENIENT_HEADERS.registry.pop(_name, None)
_POLICY = email.policy.default.clone(header_factory=_LENIENT_HEADERS)


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    documents, notes = [], []
    is_mbox = format_suffix(path) == ".mbox"
    for number, raw in enumerate(_raw_messages(path, content), start=1):
        reader = _MessageReader(options)
        try:
            document = reader.read(path, _parse(raw), depth=0)
            documents.append(replace(document, document_id=str(number)) if is_mbox else document)
        except Exception as error:  # one broken message must not cost the mailbox
            if not is_mbox:
                raise
            reader.notes.append(f"Skipped: {error}.")
        notes += [f"Message {number}: {note}" if is_mbox else note for note in reader.notes]
    if not documents:
        raise SourceError("damaged (it holds no message)")
    return Reading(documents, notes)


def _raw_messages(path: Path, content: bytes) -> list[bytes]:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    if format_suffix(path) != ".mbox":
        return [content]
    return [_ESCAPED_FROM.sub(rb"\1", raw) for raw in _MBOX_SEPARATOR.split(content) if raw.strip()]


def _parse(raw: bytes) -> EmailMessage:
    message = email.message_from_bytes(raw, policy=_POLICY)
    if not message.keys():
        raise SourceError("damaged (it has no mail headers)")
    return message


class _MessageReader:
    def __init__(self, options: ReadOptions) -> None:
        self.notes: list[str] = []
        self._options = options
        self._unpacked_bytes = 0

    def read(self, path: Path, message: EmailMessage, depth: int) -> Document:
        if depth > MAX_NESTING:
            raise SourceError(f"nested over the limit of {MAX_NESTING} messages")
        stated = {name: text for name in _HEADERS if (text := one_line(message.get(name, "")))}
        prose = Prose()
        prose.paragraph("\n".join(f"{name.title()}: {text}" for name, text in stated.items()))
        parts = list(leaves(message))
        for part in filter(is_body, parts):
            prose.verbatim(body_text(part))
        for part in parts:
            if not is_body(part) and not is_decoration(part):
                self._attach(part, prose, depth)
        date = ""
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(stated.pop("date", "")).date().isoformat()
        document = prose.document(
            path, Details(stated.get("subject", ""), stated.get("from", ""), date)
        )
        return replace(document, fields=document.fields | stated)

    def _attach(self, part: EmailMessage, prose: Prose, depth: int) -> None:
        suffix = mimetypes.guess_extension(part.get_content_type()) or ""
        name = one_line(part.get_filename() or "") or f"attachment{suffix}"
        prose.heading(1, f"Attachment: {name}")
        try:
            documents = self._read_attachment(Path(name), part, depth + 1)
        except SourceError as error:
            self.notes.append(f'The attachment "{name}" was not read: {error}.')
            return
        last_title = ""
        for document in documents:
            if document.document_id == document.source:
                inner = [heading._replace(level=heading.level + 1) for heading in document.headings]
                prose.verbatim(document.text, inner)
            else:
                if document.title != last_title:
                    prose.paragraph(last_title := document.title)
                prose.list_item(_row_line(document))

    def _read_attachment(self, path: Path, part: EmailMessage, depth: int) -> list[Document]:
        if part.is_multipart():  # a forwarded message, which the parser has opened
            return [self.read(path, inner, depth) for inner in inner_parts(part)]
        content = unpacked(payload(part))
        self._unpacked_bytes += len(content)
        check_unpacked_size(self._unpacked_bytes)
        if format_suffix(path) in (".eml", ".mbox"):
            return [self.read(path, _parse(raw), depth) for raw in _raw_messages(path, content)]
        return read_content(path, content, self._options).documents


def _row_line(row: Document) -> str:
    """A row of an attached table, with the columns that would otherwise be only fields."""
    values = {name: as_written(value) for name, value in row.fields.items()}
    if any(row.text.startswith(f"{name}: ") for name in values):
        return row.text
    return labelled(["", *values], [row.text, *values.values()])
