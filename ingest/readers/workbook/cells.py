"""A workbook's cells as text, much as the spreadsheet shows them."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta

import python_calamine as calamine

from ingest.readers.archive import (
    NEEDS_PASSWORD,
    OLD_OFFICE_MAGIC,
    is_encrypted_office,
    open_archive,
)
from ingest.readers.content import clean
from ingest.readers.workbook import ods, xlsx
from ingest.readers.workbook.survey import Area, Survey
from ingest.tables.spans import Spanned
from ingest.tables.table import Figure, Row
from rag.errors import SourceError

_LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]  # those that hold anything, all of one length
    remarks: list[str]
    notes: list[str]


def read_sheets(content: bytes) -> Iterator[Sheet]:
    surveys, is_ods = _surveys(content)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                survey = surveys.get(about.name, Survey())
                merges = survey.merges if is_ods else sheet.merged_cell_ranges
                notes = survey.notes()
                if about.visible != calamine.SheetVisibleEnum.Visible:
                    notes.append("It is hidden, and was read all the same.")
                yield Sheet(clean(about.name), _rows(sheet, survey, merges), survey.remarks, notes)
    except calamine.PasswordError as error:
        raise SourceError(NEEDS_PASSWORD) from error
    except BaseException as error:
        # A panic in calamine's Rust code is no Exception, and has no importable class.
        if isinstance(error, calamine.CalamineError) or type(error).__name__ == "PanicException":
            raise SourceError("damaged (cut short, or not a workbook)") from error
        raise


def _surveys(content: bytes) -> tuple[dict[str, Survey], bool]:
    """What calamine does not tell, by sheet, and whether the workbook is OpenDocument."""
    if content.startswith(OLD_OFFICE_MAGIC) and not is_encrypted_office(content):
        return {}, False  # the format itself keeps a sheet under the limit
    with open_archive(content) as archive:
        is_ods = "content.xml" in archive.namelist()
        return (ods if is_ods else xlsx).survey_sheets(archive), is_ods


def _rows(sheet: calamine.CalamineSheet, survey: Survey, merges: list[Area]) -> list[Row]:
    if sheet.start is None:
        return []
    top, left = sheet.start
    values = sheet.to_python()
    grid = [["" if value == "" else _text(value) for value in row] for row in values]
    height, width = len(grid), sheet.width
    for (row, column), form in survey.formats.items():
        if 0 <= row - top < height and 0 <= column - left < width:
            value = values[row - top][column - left]
            if isinstance(value, float | int) and not isinstance(value, bool):
                grid[row - top][column - left] = _formatted(value, form)
    for (first_row, first_column), (last_row, last_column) in merges:
        if 0 <= first_row - top < height and 0 <= first_column - left < width:
            start, end = first_column - left, min(last_column - left + 1, width)
            _spread(grid[first_row - top : last_row - top + 1], start, end)
    return [Row(top + index + 1, cells) for index, cells in enumerate(grid) if any(cells)]


def _spread(rows: list[list[str]], start: int, end: int) -> None:
    """Repeat a merged cell's text over its area, except in rows that hold nothing else."""
    text = rows[0][start] if rows else ""
    for cells in filter(any, rows if text else []):
        for column in range(start, end):
            cells[column] = cells[column] or (text if column == start else Spanned(text))


def _text(value: object) -> str:
    if isinstance(value, str):
        return clean(value.replace("_x000D_", "")).strip()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | int):
        is_whole = abs(value) < _LARGEST_EXACT_INTEGER and value == int(value)
        # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
        return Figure(int(value) if is_whole else f"{value:.15g}")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def _formatted(value: float, form: str) -> str:
    if form == "%":
        return Figure(f"{value * 100:.15g}%")
    return _text(value).zfill(len(form)) if value >= 0 and value == int(value) else _text(value)
