"""PowerPoint decks: a page for each slide, with its speaker notes."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from ingest.readers.archive import (
    Element,
    attribute,
    drawn_text,
    open_archive,
    parse_xml,
    stated_details,
)
from ingest.readers.prose import Prose, tidy
from ingest.readers.reading import Reading, ReadOptions
from ingest.tables.spans import WideCell, lay_out

_RUNNING_TEXT = {
    PP_PLACEHOLDER.DATE,
    PP_PLACEHOLDER.FOOTER,
    PP_PLACEHOLDER.HEADER,
    PP_PLACEHOLDER.SLIDE_NUMBER,
}


def read(path: Path, content: bytes, options: ReadOptions) -> Reading:
    prose = Prose()
    with open_archive(content) as archive:
        details = stated_details(archive)
        for number, slide in enumerate(Presentation(io.BytesIO(content)).slides, start=1):
            prose.page()
            title = slide.shapes.title
            if title is not None and title.has_text_frame:
                prose.heading(1, title.text_frame.text)
                if number == 1 and title.text_frame.text.strip():  # decks begin as copies of others
                    details = details._replace(title=title.text_frame.text)
            _write_shapes((shape for shape in slide.shapes if shape != title), prose)
            if slide.has_notes_slide:
                notes = Prose()
                _write_shapes(slide.notes_slide.shapes, notes)
                prose.verbatim(notes.text and f"Speaker notes: {notes.text}")
    return Reading([prose.document(path, details)], [])


def _write_shapes(shapes: Iterable[Any], prose: Prose) -> None:
    last_text = ""
    for shape in shapes:
        if isinstance(shape, GroupShape):
            _write_shapes(shape.shapes, prose)
        elif shape.is_placeholder and shape.placeholder_format.type in _RUNNING_TEXT:
            continue
        elif shape.has_text_frame:
            if shape.text_frame.text != last_text:  # animations stack copies of a shape
                prose.paragraph(last_text := shape.text_frame.text)
        elif getattr(shape, "has_table", False):
            prose.table(_grid(shape.table), int(shape.table.first_row))
        elif getattr(shape, "has_chart", False):
            _write_chart(parse_xml(shape.chart_part.blob), prose)
        else:
            for link in shape.element.iter("{*}relIds"):  # SmartArt keeps its text in another part
                diagram = shape.part.related_part(attribute(link, "dm"))
                prose.paragraph(drawn_text(parse_xml(diagram.blob)))


def _grid(table: Any) -> list[list[str]]:
    return lay_out(
        [
            WideCell(tidy(cell.text), cell.span_width, cell.span_height)
            for cell in row.cells
            if not cell.is_spanned
        ]
        for row in table.rows
    )


def _write_chart(chart: Element, prose: Prose) -> None:
    """The titles, and the plotted values as a table."""
    prose.paragraph(drawn_text(chart))
    for series in chart.iter("{*}ser"):
        name = " ".join(_points(series, "tx").values())
        labels = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        rows = [[labels.get(index, ""), value] for index, value in values.items()]
        prose.table([["", name or "Value"], *rows], marked_headers=1)


def _points(series: Element, role: str) -> dict[str, str]:
    points = series.iterfind(f"{{*}}{role}//{{*}}pt")
    return {point.get("idx", ""): _rounded(point.findtext("{*}v", "")) for point in points}


def _rounded(text: str) -> str:
    """Charts store 4.4 as 4.4000000000000004."""
    whole, _, fraction = text.removeprefix("-").partition(".")
    is_noisy = len(fraction) > 12 and (whole + fraction).isdecimal()
    return f"{float(text):.12g}" if is_noisy else tidy(text)
