"""Finds the files that the named paths stand for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rag.documents import Skipped
from rag.errors import SourceError
from rag.store.catalog import CATALOG_FILE
from rag.text.folding import storable

NEVER_DOCUMENTS = {"__pycache__", "__MACOSX", "node_modules", "Thumbs.db", "desktop.ini"}
HIDDEN_PREFIXES = (".", "~$")  # the second marks the lock files of office programs


@dataclass
class Discovery:
    files: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    folders: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def absolute(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise SourceError(f"{os.fspath(path)!r} is not a path. Name a file or a folder.")
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def is_within(name: str, folder: str) -> bool:
    return name == folder or name.startswith(folder.rstrip(os.sep) + os.sep)


def has_vanished(name: str) -> bool:
    """False where the file is merely out of reach, as in a folder that cannot be read."""
    try:
        return Path(name).is_symlink() or not Path(name).is_file()
    except OSError:
        return False


def check_paths(paths: Sequence[str | os.PathLike[str]]) -> None:
    for path in map(absolute, paths):
        try:
            path.stat()
        except OSError as error:
            raise SourceError(f"Cannot find {path}: {error.strerror}. Check the path.") from None


def discover(paths: Sequence[str | os.PathLike[str]]) -> Discovery:
    check_paths(paths)
    found = Discovery()
    for path in map(absolute, paths):
        if path.is_dir():
            found.folders.append(str(path))
        for file in _walk(path, found.skipped) if path.is_dir() else [str(path)]:
            printable = os.fsencode(file).decode(errors="replace")
            if printable == file:
                found.files[file] = None
            else:
                found.skipped.append(Skipped(printable, "its name is not valid Unicode; rename it"))
    found.skipped = [Skipped(storable(s.source), s.reason) for s in found.skipped]
    return found


def _walk(root: Path, skipped: list[Skipped]) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        skipped.append(Skipped(error.filename, f"the folder cannot be read: {error.strerror}"))

    for folder, subfolders, files in os.walk(root, onerror=unreadable):
        if CATALOG_FILE in files:  # a library's own files are not documents
            subfolders[:] = [name for name in subfolders if not name.startswith("index-")]
            files = [n for n in files if not n.startswith(CATALOG_FILE) and not n.endswith(".lock")]
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        for name in [*sorted(filter(_is_visible, files)), *subfolders]:
            path = Path(folder, name)
            if path.is_symlink():
                # A link that stays inside leads to something that the walk finds by itself.
                if not (target := absolute(path)).is_relative_to(root):
                    skipped.append(Skipped(str(path), "a link that leads out of the folder"))
                elif not target.exists() or not all(
                    map(_is_visible, target.relative_to(root).parts)
                ):
                    skipped.append(Skipped(str(path), "a link to something hidden or missing"))
            elif not path.is_dir():
                yield str(path)


def _is_visible(name: str) -> bool:
    return not name.startswith(HIDDEN_PREFIXES) and name not in NEVER_DOCUMENTS
