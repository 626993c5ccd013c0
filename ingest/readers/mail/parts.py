"""The MIME parts of a message: which are its text, and which are attached."""

from collections.abc import Iterator
from email.message import EmailMessage
from typing import cast

from ingest.readers.content import clean, decode
from ingest.readers.markup import parse_html, write_html
from ingest.readers.prose import Prose

_STUB_SHARE = 0.5  # a shorter plain part only says "view this message in a browser"


def leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    """The parts in order, with one of each set of alternatives. Attached messages stay whole."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    inner = [leaf for child in inner_parts(part) for leaf in leaves(child)]
    if part.get_content_subtype() == "alternative":
        plain, rich = (
            [leaf for leaf in inner if is_body(leaf) and _is_html(leaf) == is_html]
            for is_html in (False, True)
        )
        unused = rich if _length(plain) >= _length(rich) * _STUB_SHARE else plain
        inner = [leaf for leaf in inner if leaf not in unused]
    yield from inner


def inner_parts(part: EmailMessage) -> list[EmailMessage]:
    return cast(list[EmailMessage], part.get_payload())


def is_body(part: EmailMessage) -> bool:
    # A multipart whose boundary is missing holds its text directly.
    is_broken = part.get_content_maintype() == "multipart"
    is_text = is_broken or part.get_content_type() in ("text/plain", "text/html")
    return is_text and not part.get_filename() and not part.is_attachment()


def is_decoration(part: EmailMessage) -> bool:
    """A logo that the body shows, or a digital signature."""
    is_shown = part.get_content_maintype() == "image" and "content-id" in part
    return (is_shown and not part.is_attachment()) or part.get_content_type().endswith("-signature")


def payload(part: EmailMessage) -> bytes:
    return cast(bytes, part.get_payload(decode=True) or b"")


def body_text(part: EmailMessage) -> str:
    content = payload(part)
    try:
        text = clean(content.decode(part.get_content_charset() or "utf-8"))
    except (LookupError, ValueError):  # the stated character set is unknown or untrue
        text = decode(content)[0] if content.strip() else ""
    if not _is_html(part):
        return text.strip("\n")
    prose = Prose()
    write_html(parse_html(text).body, prose)
    return prose.text


def _is_html(part: EmailMessage) -> bool:
    return part.get_content_subtype() == "html"


def _length(parts: list[EmailMessage]) -> int:
    return sum(len(body_text(part).strip()) for part in parts)
