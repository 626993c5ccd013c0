"""Turns a `where` filter, in Chroma's spelling, into SQL over the catalog."""

import difflib
import math
import os
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from rag.errors import FilterError
from rag.store.catalog import EACH, each
from rag.text.folding import storable

Where = Mapping[str, Any]

ORDERINGS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
OPPOSITES = {"$ne": "$eq", "$nin": "$in", "$not_contains": "$contains"}
OPERATORS = ["$eq", "$in", "$contains", *ORDERINGS, *OPPOSITES]
SYMBOLS = {">=": "$gte", "<=": "$lte", "!=": "$ne", "==": "$eq", "=": "$eq", ">": "$gt", "<": "$lt"}
BUILT_IN = ("source", "document_id")
KINDS = ("text", "number", "boolean", "date", "missing")
BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
DATE_OR_ITS_START = re.compile(r"\d{4}(-(0[1-9]|1[0-2])(-[0-3]\d(T\d\d:\d\d.*)?)?)?")
MOMENT = "iif(length(value) = 10, value || 'T00:00:00', replace(value, ' ', 'T'))"
MOST_CONDITIONS, DEEPEST = 200, 12


class Sql(NamedTuple):
    """A condition on the tables `documents d` and `sources s`."""

    text: str
    parameters: tuple[Any, ...] = ()


def parse_conditions(conditions: Sequence[str]) -> Where | None:
    """A filter from conditions as people type them, such as `points>=90`. All must hold."""
    parts = []
    for condition in conditions:
        match = re.fullmatch(r"\s*([^<>=!]+?)\s*(>=|<=|!=|==?|>|<)\s*([^<>=\s].*?)\s*", condition)
        if not match:
            raise FilterError(
                f"Cannot read the filter {condition!r}. Write FIELD, one of = != > >= < <=, "
                "and a value, as in 'points>=90'."
            )
        name, symbol, value = match.groups()
        parts.append({name: {SYMBOLS[symbol]: re.sub(r"^(['\"])(.*)\1$", r"\2", value)}})
    return {"$and": parts} if parts else None


def field_names(db: sqlite3.Connection) -> list[str]:
    rows = db.execute(  # hops from name to name, where DISTINCT would read every value
        """WITH RECURSIVE names(name) AS (SELECT min(name) FROM field_values UNION ALL
        SELECT (SELECT min(name) FROM field_values WHERE name > names.name) FROM names
        WHERE name IS NOT NULL) SELECT name FROM names WHERE name IS NOT NULL"""
    )
    return [name for (name,) in rows]


def field_kinds(db: sqlite3.Connection, name: str) -> list[str]:
    query = "SELECT 1 FROM field_values WHERE name = ? AND kind = ?"
    return [kind for kind in KINDS if db.execute(query, (name, kind)).fetchone()]


def compile_filter(db: sqlite3.Connection, where: Where | None, depth: int = 0) -> Sql:
    if where is None:
        return Sql("1")
    if not isinstance(where, Mapping):
        raise FilterError(
            f'A filter is a dict such as {{"year": {{"$gte": 2020}}}}, not {where!r}.'
        )
    if depth > DEEPEST:
        raise FilterError(f"The filter is nested more than {DEEPEST} deep.")
    parts = []
    for key, value in where.items():
        if key in ("$and", "$or"):
            if not isinstance(value, list | tuple) or not value:
                raise FilterError(f"{key} takes a list of one or more filters.")
            parts.append(_join(key[1:], [compile_filter(db, part, depth + 1) for part in value]))
        else:
            tests = value if isinstance(value, Mapping) else {"$eq": value}
            if not tests:
                raise FilterError(f"The filter on {key!r} has no operator.")
            parts += [_condition(db, storable(str(key)), *test) for test in tests.items()]
    return _join("and", parts)


def _join(word: str, parts: list[Sql]) -> Sql:
    if len(parts) > MOST_CONDITIONS:
        raise FilterError(f"A filter joins at most {MOST_CONDITIONS} conditions. Use $in.")
    text = f" {word} ".join(part.text for part in parts) or ("1" if word == "and" else "0")
    return Sql(f"({text})", tuple(value for part in parts for value in part.parameters))


def _condition(db: sqlite3.Connection, name: str, operator: str, operand: Any) -> Sql:
    if operator not in OPERATORS:
        raise FilterError(f"Unknown operator {operator!r}. Use one of {', '.join(OPERATORS)}.")
    takes_list = operator in ("$in", "$nin")
    values = list(operand) if isinstance(operand, list | tuple | set) else [operand]
    if takes_list != isinstance(operand, list | tuple | set):
        raise FilterError(f"{operator} takes {'a list' if takes_list else 'one value'}.")
    values = [_plain(name, value) for value in values]
    if operator in OPPOSITES:
        opposite = _condition(db, name, OPPOSITES[operator], operand)
        return Sql(f"NOT {opposite.text}", opposite.parameters)
    names = field_names(db)
    matching = [other for other in names if other.casefold() == name.casefold()]
    parts = [_on_field(db, field, operator, values) for field in matching]
    if name in BUILT_IN:
        parts.append(_on_built_in(name, operator, [str(value) for value in values]))
    if not parts:
        known = [*BUILT_IN, *names]
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The fields are {', '.join(known)}."
        raise FilterError(f"No document has the field {name!r}. {hint}")
    return _join("or", parts)


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | Path):
        return storable(str(value))
    value = value.item() if hasattr(value, "item") else value  # a NumPy number
    if not isinstance(value, int | float) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        raise FilterError(f"Cannot compare {name!r} with {value!r}. Give text, a number or a date.")
    return value


def _on_built_in(name: str, operator: str, values: list[str]) -> Sql:
    column = "s.name" if name == "source" else "d.document_id"
    if operator in ORDERINGS:
        raise FilterError(f"{name} has no order. Filter on a field, such as an id column.")
    if name == "document_id" or operator not in ("$eq", "$in"):
        return _comparison(column, operator, values)
    # A source is named by its full or relative path, its file name, or a folder that holds it.
    paths = [os.path.realpath(os.path.expanduser(value)) for value in values if value]  # noqa: PTH111
    named = f"""SELECT s.id FROM sources s WHERE s.name IN {EACH}
        OR EXISTS (SELECT 1 FROM json_each(?) WHERE substr(s.name, 1, length(value)) = value)
        OR EXISTS (SELECT 1 FROM json_each(?) WHERE substr(s.name, -length(value)) = value)"""
    folders, endings = (path + os.sep for path in paths), (os.sep + value for value in values)
    return Sql(f"s.id IN ({named})", (each(values + paths), each(folders), each(endings)))


def _comparison(column: str, operator: str, values: list[Any]) -> Sql:
    if operator == "$contains":
        return Sql(f"instr({column}, ?) > 0", (values[0],))
    if operator in ORDERINGS:
        return Sql(f"{column} {ORDERINGS[operator]} json_extract(?, '$[0]')", (each(values),))
    return Sql(f"{column} IN {EACH}", (each(values),))


def _on_field(db: sqlite3.Connection, name: str, operator: str, values: list[Any]) -> Sql:
    """Each table types its own columns, so a value is compared with each kind that it can be."""
    kinds = [kind for kind in field_kinds(db, name) if kind != "missing"]
    groups: dict[tuple[str, str], list[Any]] = {}
    for value in values:
        readings = [(kind, _read_as(kind, value, operator)) for kind in kinds]
        readings = [(kind, reading) for kind, reading in readings if reading is not None]
        if kinds and not readings:
            raise FilterError(
                f"The field {name!r} holds {' and '.join(kinds)} values, which cannot be compared "
                f"with {value!r}.{' Write dates as 2024-01-31.' if 'date' in kinds else ''}"
            )
        if operator in ORDERINGS and "text" in kinds and "text" not in dict(readings):
            _refuse_unread_values(db, name)
        for kind, reading in readings:
            # A day, month or year stands for all of the moments in it.
            column = f"substr({MOMENT}, 1, {len(reading)})" if kind == "date" else "value"
            groups.setdefault((kind, column), []).append(reading)
    parts = []
    for (kind, column), group in groups.items():
        exact = operator == "$contains" and kind != "text"
        test = _comparison(column, "$eq" if exact else operator, group)
        rows = f"SELECT document FROM field_values WHERE name = ? AND kind = ? AND {test.text}"
        parts.append(Sql(f"d.id IN ({rows})", (name, kind, *test.parameters)))
    return _join("or", parts)


def _refuse_unread_values(db: sqlite3.Connection, name: str) -> None:
    """One table's ambiguous dates or numbers must not drop out of a range unnoticed."""
    query = """SELECT value FROM field_values WHERE name = ? AND kind = 'text'
        AND value GLOB '[0-9]*[/.,-][0-9]*' AND value NOT GLOB '*[A-Za-z]*'"""
    if row := db.execute(query, (name,)).fetchone():
        raise FilterError(
            f"Some values of {name!r}, such as {row[0]!r}, are ambiguous and were kept as text. "
            "Ingest their file again with --date-order, or with its numbers written plainly."
        )


def _read_as(kind: str, value: Any, operator: str) -> Any:
    if kind == "boolean":
        return value if isinstance(value, bool) else BOOLEANS.get(str(value).lower())
    if isinstance(value, bool):
        return None
    if kind == "date":
        text = str(value).replace(" ", "T", 1)
        return text if DATE_OR_ITS_START.fullmatch(text) else None
    number = None if isinstance(value, str) else value
    for parse in (float, int) if number is None else ():
        with suppress(ValueError):
            number = parse(value) if math.isfinite(float(value)) else None
    if kind == "number":
        return number
    # Ordering text by a number or a date would put "9" after "10" without a word of warning.
    is_quantity = number is not None or DATE_OR_ITS_START.fullmatch(value)
    return None if operator in ORDERINGS and is_quantity else str(value)
