"""Gives each column one type. What could be read in two ways stays text, with a note."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ingest.readers.reading import DateOrder
from ingest.tables.dates import date_readings
from ingest.tables.numbers import number_readings, unit_of
from ingest.tables.table import Cell, Figure, Table, as_written
from rag.documents import Scalar

# These mean "missing" only among numbers, dates or booleans: NA is also Namibia.
MISSING = {"", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "null", "none", "\\n"}
MISSING |= {"nan", "inf", "-inf", "infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!"}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "no", "falsch", "faux", "falso"), False),
}
_STRAY_SHARE = 0.2  # with more words than this among its values, a column is plainly text
_DATE_NAME = re.compile(r"(?<![A-Za-z])(?i:date|datum|fecha)(?![a-z])|[a-z]Date(?![a-z])")
_DATE_SERIALS = 10_000, 80_000  # days since 1900, as spreadsheets count: 1927 to 2119

# A text's value under each convention (a decimal mark, a date order) that allows it.
Readings = Mapping[str, Scalar]


@dataclass(frozen=True)
class _Kind:
    noun: str
    readings: Callable[[str], Readings]
    fix: str = ""


def _boolean_readings(text: str) -> Readings:
    return {"": _BOOLEANS[text.lower()]} if text.lower() in _BOOLEANS else {}


_NUMBER = _Kind("a number", number_readings, "Save the column without thousands separators.")
_DATE = _Kind("a date", date_readings, "Pass --date-order day-first or month-first.")
_BOOLEAN = _Kind("true or false", _boolean_readings)


@dataclass(frozen=True)
class _Candidate:
    """A column whose every value can be read as one kind."""

    kind: _Kind
    readings: dict[str, Readings]
    conventions: set[str]  # those that fit every value


def type_columns(
    table: Table, names: Sequence[str], date_order: DateOrder | None
) -> dict[str, list[Cell]]:
    """The typed values of the named columns. Doubts are added to the table's notes."""
    candidates = {name: found for name in names if (found := _candidate(table, name))}
    # One column that shows the file's convention settles it for the others.
    shown: dict[_Kind, set[str]] = {_NUMBER: set(), _DATE: set(), _BOOLEAN: set()}
    for candidate in candidates.values():
        if len(candidate.conventions) == 1:
            shown[candidate.kind] |= candidate.conventions
    if date_order:
        shown[_DATE] = {date_order}
    if table.decimal_mark and not shown[_NUMBER]:
        shown[_NUMBER] = {table.decimal_mark}

    typed = {}
    for name in names:
        found = candidates.get(name)
        values = _resolve(table, name, found, shown[found.kind]) if found else None
        cells = table.columns[name]
        typed[name] = _convert(cells, values) if values else _untyped(cells)
        if _DATE_NAME.search(name):
            _note_date_serials(table, name, typed[name])
    return typed


def _note_date_serials(table: Table, name: str, values: list[Cell]) -> None:
    low, high = _DATE_SERIALS
    present = [value for value in values if value is not None]
    if present and all(isinstance(value, int | float) and low < value < high for value in present):
        table.notes.append(
            f'Column "{name}" is kept as numbers, but {present[0]} looks like a spreadsheet\'s '
            "count of days. Format the column as dates and save the file again."
        )


def _candidate(table: Table, name: str) -> _Candidate | None:
    texts = dict.fromkeys(cell.strip() for cell in table.columns[name] if isinstance(cell, str))
    present = [text for text in texts if text.lower() not in MISSING]
    for kind in (_NUMBER, _DATE, _BOOLEAN):
        readings, strays = _read_all(present, kind)
        if not readings:
            continue
        if strays:
            if not strays[0].isdigit():  # a code such as 00501 is no mistake
                _note(table, name, strays[0], f"is not {kind.noun}. Correct or clear it.")
            return None
        if kind is _NUMBER and (odd := _second_unit(present)):
            _note(table, name, odd, "has another unit than the values above it.")
            return None
        conventions = set(readings[present[0]])
        for text, reading in readings.items():
            conventions &= reading.keys()
            if not conventions:
                _note(table, name, text, "is written unlike the values above it. Use one form.")
                return None
        return _Candidate(kind, readings, conventions)
    return None


def _read_all(texts: list[str], kind: _Kind) -> tuple[dict[str, Readings], list[str]]:
    readings, strays = {}, []
    for text in texts:
        if reading := kind.readings(text):
            readings[text] = reading
        else:
            strays.append(text)
            if len(strays) > max(1, min(len(texts) * _STRAY_SHARE, len(readings) + 20)):
                return {}, strays
    return (readings if len(readings) > len(strays) else {}), strays


def _second_unit(texts: list[str]) -> str | None:
    if not unit_of(" ".join(texts)):
        return None
    first = next(filter(None, map(unit_of, texts)))
    return next((text for text in texts if unit_of(text) not in ("", first)), None)


def _resolve(
    table: Table, name: str, candidate: _Candidate, shown: set[str]
) -> dict[str, Scalar] | None:
    if candidate.kind is _NUMBER and any(isinstance(cell, Figure) for cell in table.columns[name]):
        shown = {"."}
    first, *others = sorted(candidate.conventions & shown or candidate.conventions)
    for other in others:
        for text, reading in candidate.readings.items():
            if reading[first] != reading[other]:
                doubt = f"could be {reading[first]} or {reading[other]}. {candidate.kind.fix}"
                _note(table, name, text, doubt)
                return None
    return {text: reading[first] for text, reading in candidate.readings.items()}


def _convert(cells: Sequence[Cell], values: dict[str, Scalar]) -> list[Cell]:
    return _one_type(
        [values.get(cell.strip()) if isinstance(cell, str) else cell for cell in cells]
    )


def _untyped(cells: Sequence[Cell]) -> list[Cell]:
    values = [cell.strip() or None if isinstance(cell, str) else cell for cell in cells]
    if any(isinstance(value, int | float) for value in values):
        values = [None if str(value).lower() in MISSING else value for value in values]
    return _one_type(values)


def _one_type(values: list[Cell]) -> list[Cell]:
    """Settle the mixtures that remain: integers among decimals, and JSON's own types."""
    types = set(map(type, values)) - {type(None)}
    if list in types:
        return [value if value is None or isinstance(value, list) else [value] for value in values]
    fits = int not in types or all(abs(value) < 2**63 for value in values if isinstance(value, int))
    if fits and types == {int, float}:
        return [float(value) if isinstance(value, int) else value for value in values]
    if fits and len(types) <= 1:
        return values
    return [as_written(value) or None for value in values]


def _note(table: Table, name: str, text: str, problem: str) -> None:
    cells = zip(table.lines, table.columns[name], strict=True)
    line = next(line for line, cell in cells if as_written(cell) == text)
    shown = text if len(text) <= 40 else text[:40] + "…"
    where = f"{table.line_noun} {line}"
    table.notes.append(f'Column "{name}" is kept as text: "{shown}" on {where} {problem}')
