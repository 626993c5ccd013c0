"""EPUB books: their chapters, in reading order."""

import zipfile
from pathlib import Path

from ingest.readers.archive import linked_part, open_archive, parse_xml, stated_details
from ingest.readers.content import decode
from ingest.readers.markup import parse_html, write_html
from ingest.readers.prose import Prose
from ingest.readers.reading import Reading, ReadOptions
from rag.errors import SourceError

_ENCRYPTION = "META-INF/encryption.xml"


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    prose, notes = Prose(), []
    with open_archive(content, is_office=False) as archive:
        container = parse_xml(archive.read("META-INF/container.xml"))
        package = next((file.get("full-path", "") for file in container.iter("{*}rootfile")), "")
        chapters, present = _spine(archive, package), set(archive.namelist())
        if _ENCRYPTION in present and _encrypted_parts(archive) & set(chapters):
            raise SourceError("copy-protected (DRM)")
        for chapter in chapters:
            if chapter in present and archive.getinfo(chapter).file_size:
                write_html(parse_html(decode(archive.read(chapter))[0]).body, prose)
                prose.end_contents()
            else:
                notes.append(f'The chapter "{chapter}" is missing from the file.')
        return Reading([prose.document(path, stated_details(archive, package))], notes)


def _spine(archive: zipfile.ZipFile, package: str) -> list[str]:
    root = parse_xml(archive.read(package))
    links = {item.get("id"): item.get("href", "") for item in root.iter("{*}item")}
    order = dict.fromkeys(entry.get("idref") for entry in root.iter("{*}itemref"))
    return [linked_part(package, links[name]) for name in order if name in links]


def _encrypted_parts(archive: zipfile.ZipFile) -> set[str]:
    """Free books list their fonts here too."""
    references = parse_xml(archive.read(_ENCRYPTION)).iter("{*}CipherReference")
    return {linked_part("", reference.get("URI", "")) for reference in references}
