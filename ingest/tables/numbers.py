"""Numbers as people write them."""

import math
import re

_CURRENCY = (
    r"(?:US|[ACR]|HK|NZ)?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr|zł"
)
_UNIT = re.compile(rf"{_CURRENCY}|%")
_NUMBER = re.compile(
    rf"(?P<sign>[-+−–]?)(?:(?:{_CURRENCY})\s?(?P<inner_sign>[-−]?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<final_sign>-?)(?:\s?(?:{_CURRENCY}|%))?"
)
_PLAIN_INTEGER = re.compile(r"-?[1-9][0-9]{0,14}|0")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
_MAX_LENGTH = 48
_MAX_INTEGER = 2**63 - 1  # longer runs of digits are codes, and no database holds them


def _digits_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{grouping}'’\s])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    # No leading zeros: 00501 is a code.
    return re.compile(rf"(?P<whole>0|[1-9]\d*|{grouped}{lakhs}|)(?:[{mark}](?P<fraction>\d+))?")


_DIGITS_BY_MARK = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def number_readings(text: str) -> dict[str, int | float]:
    """The value under each decimal mark that the text allows: "1,234" has two, "1,5" one."""
    if _PLAIN_INTEGER.fullmatch(text):
        return dict.fromkeys(_DIGITS_BY_MARK, int(text))
    if len(text) > _MAX_LENGTH:
        return {}
    text = text.translate(_FULL_WIDTH)
    in_brackets = text.startswith("(") and text.endswith(")")  # an accountant's minus
    match = _NUMBER.fullmatch(text[1:-1] if in_brackets else text)
    if not match or _is_code(match):
        return {}
    negative = in_brackets or match["sign"] not in "+" or match["inner_sign"] or match["final_sign"]
    readings: dict[str, int | float] = {}
    for mark, pattern in _DIGITS_BY_MARK.items():
        if digits := pattern.fullmatch(match["digits"]):
            whole = re.sub(r"\D", "", digits["whole"]) if digits["gap"] else digits["whole"]
            value = _value(whole.replace(",", ""), digits["fraction"], match["exponent"])
            if value is not None:
                readings[mark] = -value if negative else value
    return readings


def unit_of(text: str) -> str:
    """A number's currency or percent sign, if it has one."""
    match = _UNIT.search(text)
    return match[0] if match else ""


def _is_code(match: re.Match[str]) -> bool:
    """Telephone numbers (+4930123456) and part numbers (12E3) only look like numbers."""
    if not match["digits"].isdigit():
        return False
    is_telephone = match["sign"] == "+" and len(match["digits"]) >= 8
    return is_telephone or (match["exponent"] or "")[1:].isdigit()


def _value(whole: str, fraction: str | None, exponent: str | None) -> int | float | None:
    if fraction is None and exponent is None:
        return int(whole) if int(whole) <= _MAX_INTEGER else None
    value = float(f"{whole}.{fraction or 0}{exponent or ''}")
    return value if math.isfinite(value) else None
