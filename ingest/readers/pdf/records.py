"""Gathers a table's printed lines into its rows, since a cell may wrap over several lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from ingest.readers.pdf.grid import WRAPPED, Row, Span, is_figure, place_cells

_TIGHTER = 0.9  # than the distance between rows
_FIGURE_SHARE = 0.6


@dataclass(slots=True)
class Record:
    rows: list[Row]
    values: list[str]  # empty if the row does not fit the columns
    is_data: bool  # and not a section's label, a note or a stray line


def gather_records(rows: Sequence[Row], columns: Sequence[Span]) -> list[Record]:
    placed = [place_cells(row, columns) or [] for row in rows]
    gaps = [0.0] + [above.baseline - row.baseline for above, row in pairwise(rows)]
    leads = _leading_lines(rows, placed, gaps)
    starts = [index for index, is_lead in enumerate(leads) if is_lead]
    between = [max(gaps[first + 1 : second + 1]) for first, second in pairwise(starts)]
    row_gap = median(between) if between else WRAPPED * rows[0].size

    records: list[Record] = []
    for row, values, gap, is_lead in zip(rows, placed, gaps, leads, strict=True):
        last = records[-1] if records else None
        if last and last.values and values and not (is_lead and last.is_data):
            runs_on = next(filter(None, values))[0].islower() or not (values[0] or is_lead)
            is_tighter = gap < _TIGHTER * row_gap
            is_apart = not is_tighter and gap > 1.3 * row.size and is_lead
            if gap < WRAPPED * row.size and (is_tighter or runs_on) and not is_apart:
                last.rows.append(row)
                last.values = list(map(_run_on, last.values, values))
                last.is_data |= is_lead
                continue
        records.append(Record([row], values, is_lead))
    for record in records:
        record.is_data |= sum(map(bool, record.values)) > 1
    return records


def figure_columns(table: Sequence[list[str]]) -> list[int]:
    filled = [list(filter(None, column)) for column in zip(*filter(None, table), strict=True)]
    return [
        index
        for index, values in enumerate(filled)
        if values and sum(map(is_figure, values)) >= _FIGURE_SHARE * len(values)
    ]


def _leading_lines(rows: Sequence[Row], placed: list[list[str]], gaps: list[float]) -> list[bool]:
    """Each row has one line with its figures, which do not wrap, or else with its first cell."""
    if figures := figure_columns(placed):
        return [
            sum(map(bool, values)) > 1 and any(is_figure(values[index]) for index in figures)
            for values in placed
        ]
    wide_gap = sorted(gaps)[len(gaps) * 9 // 10]
    return [
        bool(values and values[0] and any(values[1:]))
        and not 0 < gap < min(WRAPPED * row.size, _TIGHTER * wide_gap)
        for row, values, gap in zip(rows, placed, gaps, strict=True)
    ]


def _run_on(text: str, following: str) -> str:
    is_hyphenated = text.endswith("-") and text[-2:-1].isalpha()
    return text + following if is_hyphenated else f"{text} {following}".strip()
