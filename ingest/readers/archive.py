"""The zip archives of XML that Office, OpenDocument and EPUB files are, opened safely."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeAlias
from urllib.parse import unquote
from xml.parsers import expat

from lxml import etree

from ingest.readers.content import check_unpacked_size
from ingest.readers.prose import Details
from rag.errors import SourceError

MAX_PARTS = 100_000
OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
NEEDS_PASSWORD = "password-protected; save a copy without the password"

Element: TypeAlias = etree._Element

_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")
_ODF_MANIFEST = "META-INF/manifest.xml"
_ISO_DATE = re.compile(r"(?!1601|1970-01-01)[12]\d{3}-\d\d-\d\d")  # not the clocks' zeros


@contextmanager
def open_archive(content: bytes, *, is_office: bool = True) -> Iterator[zipfile.ZipFile]:
    """Refuses what is locked or over a limit, and calls a broken part damage."""
    if is_encrypted_office(content):
        raise SourceError(NEEDS_PASSWORD)
    if content.startswith(OLD_OFFICE_MAGIC):
        raise SourceError("in an old Office format, despite its name; open it and save it again")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check(archive, is_office)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise SourceError("damaged (cut short, or not the format that its name shows)") from error
    except (KeyError, etree.XMLSyntaxError, expat.ExpatError) as error:
        if "depth" in str(error):
            raise SourceError("nested over the limit of 256 levels") from error
        raise SourceError("damaged (a part of it is missing or malformed)") from error


def is_encrypted_office(content: bytes) -> bool:
    return content.startswith(OLD_OFFICE_MAGIC) and _ENCRYPTED_OFFICE in content


def _check(archive: zipfile.ZipFile, is_office: bool) -> None:
    parts = archive.infolist()
    if len(parts) > MAX_PARTS:
        raise SourceError(f"over the limit of {MAX_PARTS:,} parts")
    check_unpacked_size(sum(part.file_size for part in parts))
    manifest = archive.read(_ODF_MANIFEST) if _ODF_MANIFEST in archive.namelist() else b""
    if b"encryption-data" in manifest or any(part.flag_bits & 1 for part in parts):
        raise SourceError(NEEDS_PASSWORD)
    if is_office:  # its parts go to other libraries' parsers
        for part in parts:
            if not part.filename.lower().endswith(".svg"):  # never parsed, and often with entities
                with archive.open(part) as file:
                    _refuse_entities(file)


def _refuse_entities(file: IO[bytes]) -> None:
    """Read up to the first element, which is where declarations end."""

    def refuse(*_: object) -> None:
        raise SourceError("unsafe (it declares XML entities, which office programs never do)")

    started: list[str] = []
    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    parser.StartElementHandler = lambda name, _: started.append(name)
    with suppress(expat.ExpatError):  # pictures and other parts that are not XML
        while not started and (block := file.read(4096)):
            parser.Parse(block)


def parse_xml(content: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    return etree.fromstring(content, parser)


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """An attribute's value in any namespace, since each format has several editions."""
    held = () if element is None else element.attrib.items()
    return next((value for key, value in held if key.rpartition("}")[2] == name), default)


def linked_part(base: str, link: str) -> str:
    """The name of the part to which the part `base` links."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(link))).lstrip("/")


def stated_details(archive: zipfile.ZipFile, part: str = "docProps/core.xml") -> Details:
    """All three families of formats describe themselves in Dublin Core."""
    try:
        root = parse_xml(archive.read(part))
    except (KeyError, etree.XMLSyntaxError):
        return Details()

    def stated(*names: str) -> list[str]:
        found = ([node.text for node in root.iter(f"{{*}}{name}") if node.text] for name in names)
        return next(filter(None, found), [])

    date = _ISO_DATE.match("".join(stated("created", "creation-date", "date")[:1]).strip())
    authors = ", ".join(stated("initial-creator", "creator"))
    return Details("".join(stated("title")[:1]), authors, date[0] if date else "")


def drawn_text(root: Element) -> str:
    """The paragraphs of an Office drawing, diagram or chart."""
    return "\n".join(map(run_text, root.iter("{*}p")))


def run_text(element: Element) -> str:
    return "".join(run.text or "" for run in element.iter("{*}t"))
