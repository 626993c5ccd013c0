"""The extent, merged cells, percentages and comments of an OpenDocument workbook's sheets."""

import zipfile
from itertools import product

from lxml import etree

from ingest.readers.archive import Element, attribute, local_name
from ingest.readers.prose import tidy
from ingest.readers.workbook.survey import Survey, check_extent

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def survey_sheets(archive: zipfile.ZipFile) -> dict[str, Survey]:
    surveys: dict[str, Survey] = {}
    row = columns = 0
    with archive.open("content.xml") as file:
        tags = f"{_TABLE}table", f"{_TABLE}table-row"
        for event, element in etree.iterparse(
            file, ("start", "end"), tag=tags, resolve_entities=False
        ):
            if (event, local_name(element)) == ("start", "table"):
                name, row, columns = attribute(element, "name"), 0, 0
                surveys[name] = Survey()
            elif (event, local_name(element)) == ("end", "table-row"):
                rows = range(row, row + _count(element, "rows-repeated"))
                columns = _survey_row(name, element, rows, columns, surveys[name])
                row = rows.stop
                element.clear()
    return surveys


def _survey_row(sheet: str, element: Element, rows: range, width: int, survey: Survey) -> int:
    """Returns the sheet's width so far."""
    columns = range(0)
    for cell in element:
        columns = range(columns.stop, columns.stop + _count(cell, "columns-repeated"))
        if not len(cell) and not cell.get(_VALUE_TYPE):
            continue
        width = max(width, columns.stop)
        check_extent(sheet, rows.stop, width)
        if cell.get(_VALUE_TYPE) == "percentage":
            survey.formats.update(dict.fromkeys(product(rows, columns), "%"))
        down, across = _count(cell, "rows-spanned") - 1, _count(cell, "columns-spanned") - 1
        if down or across:
            survey.merges.append(((rows[0], columns[0]), (rows[0] + down, columns[0] + across)))
        for comment in cell.iterfind("{*}annotation"):
            text = " ".join("".join(line.itertext()) for line in comment.iter("{*}p"))
            survey.remarks.append(tidy(f"Comment on row {rows[0] + 1}: {text}"))
    return width


def _count(element: Element, kind: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{kind}", 1)), 1)
