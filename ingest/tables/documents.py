"""A table's rows as documents."""

from pathlib import Path

from ingest.readers.reading import Reading, ReadOptions
from ingest.readers.whole_file import title_from_name
from ingest.tables.columns import type_columns
from ingest.tables.lines import labelled
from ingest.tables.roles import Roles, choose_roles
from ingest.tables.table import Cell, Table, as_written
from rag.documents import Document, Fields
from rag.errors import SourceError


def read_table(path: Path, table: Table, options: ReadOptions, caption: str = "") -> Reading:
    """A `caption` is what the file says about the whole table. It joins each row's title."""
    if not table.lines or not table.columns:
        raise SourceError("empty (no rows of data)")
    roles = choose_roles(table, options.text_columns)
    count = len(table.lines)
    ids = _written(table, roles.id) if roles.id else map(str, range(1, count + 1))
    texts = _prose(table, roles.text) if roles.text else _listings(table)
    shared_title = "" if roles.text else title_from_name(path)
    titles = _written(table, roles.title) if roles.title else [shared_title] * count
    if caption:
        titles = [join_titles(title, caption) for title in titles]
    source = str(path)
    rows = zip(ids, texts, titles, _fields(table, roles, options), strict=True)
    return Reading([Document(source, *row) for row in rows], table.notes)


def join_titles(*titles: str) -> str:
    return " > ".join(dict.fromkeys(filter(None, titles)))


def _written(table: Table, name: str) -> list[str]:
    return [as_written(cell) for cell in table.columns[name]]


def _prose(table: Table, names: list[str]) -> list[str]:
    rows = zip(*(map(_verbatim, table.columns[name]) for name in names), strict=True)
    return ["\n\n".join(value for value in row if value.strip()) for row in rows]


def _verbatim(cell: Cell) -> str:
    if isinstance(cell, list):
        return "\n\n".join(map(_verbatim, cell))
    return cell if isinstance(cell, str) else as_written(cell)


def _listings(table: Table) -> list[str]:
    rows = zip(*(_written(table, name) for name in table.columns), strict=True)
    names = [table.labels.get(name, name) for name in table.columns]
    return [labelled(names, row) for row in rows]


def _fields(table: Table, roles: Roles, options: ReadOptions) -> list[Fields]:
    names = [name for name in table.columns if [name] != roles.text]
    if not names:
        return [{} for _ in table.lines]
    # Text, titles and JSON's quoted ids stay strings even where they look like numbers.
    keep = {*roles.text, roles.title}
    if roles.id and table.has_own_types and isinstance(table.columns[roles.id][0], str):
        keep.add(roles.id)
    typed = type_columns(table, [name for name in names if name not in keep], options.date_order)
    columns = (
        typed.get(name) or [value or None for value in _written(table, name)] for name in names
    )
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
