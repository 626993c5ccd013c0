"""Dates and times as people write them, to ISO 8601."""

import re
from datetime import date, time
from typing import get_args

from ingest.readers.reading import DateOrder

_MONTH_NAMES = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, 5, None)
    if name[:length] != "jui"  # juin or juillet
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? | at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:(?P<utc>Z|UTC|GMT)|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling + _TIME, re.IGNORECASE)
    for spelling in (
        r"(?P<year>[12]\d{3})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        # 1.2.10 is a version number.
        rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(?P<a>\d\d?)(?P<gap>[-/.])(?P<b>\d\d?)(?P=gap){_YEAR}",
        rf"{_DAY}(?:\.? | of | de |[-/.]|){_NAME}(?:,? | de |[-/]|){_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:,? |[-/,]){_YEAR}",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    )
]
_ORDERS: tuple[str, ...] = get_args(DateOrder)
_MAX_LENGTH = 64
_FIRST_SHORT_YEAR_OF_1900S = 69  # as in POSIX


def date_readings(text: str) -> dict[str, str]:
    """The ISO value under each order that the text allows: 01/02/2024 has two, 13/02/2024 one."""
    if len(text) > _MAX_LENGTH:
        return {}
    text = " ".join(text.split())
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if not match:
        return {}
    parts = match.groupdict()
    if "a" not in parts:
        month = parts.get("month") or _MONTHS.get(parts["name"].lower(), 0)
        value = _iso(parts, int(month), int(parts["day"]))
        return dict.fromkeys(_ORDERS, value) if value else {}
    first, second = int(parts["a"]), int(parts["b"])
    values = _iso(parts, second, first), _iso(parts, first, second)
    return {order: value for order, value in zip(_ORDERS, values, strict=True) if value}


def parse_date(text: str, order: DateOrder | None) -> str | None:
    """A lone date's ISO value, unless it is ambiguous and no order is given."""
    readings = date_readings(text)
    values = set(readings.values())
    return values.pop() if len(values) == 1 else readings.get(order or "")


def _iso(parts: dict[str, str], month: int, day: int) -> str | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= _FIRST_SHORT_YEAR_OF_1900S else 2000
    try:
        return date(year, month, day).isoformat() + (_iso_time(parts) if parts["hour"] else "")
    except ValueError:
        return None


def _iso_time(parts: dict[str, str]) -> str:
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "p" else 0)
    microsecond = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    clock = time(hour, int(parts["minute"]), int(parts["second"] or 0), microsecond)
    zone = "+00" if parts["utc"] else parts["zone"]
    return f"T{clock.isoformat()}" + (f"{zone}:{parts['zone_minute'] or '00'}" if zone else "")
