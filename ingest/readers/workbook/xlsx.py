"""The extent, number formats and comments of an Excel workbook's sheets."""

import posixpath
import re
import zipfile
from functools import cache

from ingest.readers.archive import attribute, drawn_text, linked_part, parse_xml, run_text
from ingest.readers.prose import tidy
from ingest.readers.workbook.survey import Survey, check_extent

_WORKBOOK = "xl/workbook.xml"
_BUILT_IN_PERCENTAGES = {"9": "%", "10": "%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
# A pattern is many times faster than a parser here. Cells that close at once are empty.
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c(?=[^<>]*\sr=["']([A-Z]{1,7})(\d{1,10}))(?:(?=[^<>]*\ss=["'](\d+)))?"""
    rb"\s[^<>]*(?<!/)>(?!</)"
)
_UNCALCULATED = re.compile(rb'(?<!t="str")><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def survey_sheets(archive: zipfile.ZipFile) -> dict[str, Survey]:
    parts, formats = _links(archive, _WORKBOOK), _number_formats(archive)
    surveys = {}
    for sheet in parse_xml(archive.read(_WORKBOOK)).iter("{*}sheet"):
        name, part = sheet.get("name", ""), parts.get(attribute(sheet, "id"))
        if part:
            surveys[name] = _survey(name, archive.read(part), formats)
            surveys[name].remarks = _remarks(archive, part)
    return surveys


def _survey(name: str, xml: bytes, formats: dict[bytes, str]) -> Survey:
    survey = Survey(uncalculated=len(_UNCALCULATED.findall(xml)))
    rows = columns = 0
    for cell in _FILLED_CELL.finditer(xml):
        row, column = int(cell[2]), _column_number(cell[1])
        rows, columns = max(rows, row), max(columns, column)
        if cell[3] in formats:
            survey.formats[row - 1, column - 1] = formats[cell[3]]
    check_extent(name, rows, columns)
    return survey


@cache
def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _links(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts inside the archive to which a part links, by the link's id."""
    folder, name = posixpath.split(part)
    listing, present = f"{folder}/_rels/{name}.rels", set(archive.namelist())
    links = parse_xml(archive.read(listing)) if listing in present else []
    found = {link.get("Id", ""): linked_part(part, link.get("Target", "")) for link in links}
    return {key: target for key, target in found.items() if target in present}


def _number_formats(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """The styles that change what a number means: percentages, and codes padded with zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = parse_xml(archive.read("xl/styles.xml"))
    forms = dict(_BUILT_IN_PERCENTAGES)
    for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
        code = custom.get("formatCode", "")
        if "%" in _LITERAL.sub("", code):
            forms[custom.get("numFmtId")] = "%"
        elif re.fullmatch("0{2,20}", code):
            forms[custom.get("numFmtId")] = code
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: forms[key] for index, key in enumerate(used) if key in forms}


def _remarks(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    remarks = []
    for part in _links(archive, sheet).values():
        if re.search(r"/comments?\d*\.xml$", part):
            comments = parse_xml(archive.read(part)).iter("{*}comment")
            remarks += [f"Comment on {note.get('ref')}: {run_text(note)}" for note in comments]
        elif re.search(r"/drawing\d*\.xml$", part):
            remarks.append(drawn_text(parse_xml(archive.read(part))))
    return list(filter(None, map(tidy, remarks)))
