"""The lines of a page's text layer, in the order in which the file draws them."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium

from ingest.readers.pdf.lines import CELL_GAP, Line, Word, group_words, joined
from ingest.readers.pdf.ruler import Direction, Ruler

# PDFium puts U+FFFE in place of a hyphen and the line end after it.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?(?: *\ufffe)?")
_WORD = re.compile(r"\S+")
_ODD_CHARACTER = re.compile(r"[\x00-\x1f\xa0\ufb00-\ufb06\uf000-\uf0ff\ufffe\uffff]")
_FIGURES = re.compile(r"\d [-\d$€£(]\S* [-\d$€£(]|\.\.\.\.")
_LINE_STEP = 0.75  # of the font size; superscripts rise less
_AIRY_CHARACTER = 0.62  # of the font size; prose takes less room than this
_SAMPLE_EVERY = 16

_Span = tuple[int, int, Direction]


def read_lines(page: pdfium.PdfPage) -> list[Line]:
    lines = _read(page)
    turned = (page.get_rotation() + 180) % 360
    if sum(line.angle == turned for line in lines) * 2 > len(lines):
        page.set_rotation(turned)  # PDFium reverses the pieces of a line that is upside down
        return _read(page)
    return lines


def _read(page: pdfium.PdfPage) -> list[Line]:
    with closing(page.get_textpage()) as text_page:
        ruler = Ruler(text_page, page.get_bbox())
        runs: list[list[Line]] = []
        spans: list[list[_Span]] = []
        for match in _LINE.finditer(ruler.text):
            for piece, span in _split_and_measure(ruler, *match.span()):
                if runs and _continues(runs[-1], piece):
                    runs[-1].append(piece)
                    spans[-1].append(span)
                else:
                    runs.append([piece])
                    spans.append([span])
        lines = [joined(run) for run in runs]
        _measure_words_near_gaps(ruler, lines, spans)
    return lines


def _split_and_measure(ruler: Ruler, start: int, end: int) -> Iterator[tuple[Line, _Span]]:
    """PDFium runs some lines together, such as a footnote and the line above it."""
    whole = _measure(ruler, start, end)
    if whole is None:
        return
    line, span, rise = whole
    if abs(rise) <= _LINE_STEP * line.size:
        yield line, span
        return
    cuts, baseline = [start], ruler.origin(start, span[2])[1]
    for word in _WORD.finditer(ruler.text, start, end):
        word_baseline = ruler.origin(word.end() - 1, span[2])[1]
        if word.start() > start and abs(word_baseline - baseline) > _LINE_STEP * line.size:
            cuts.append(word.start())
            baseline = word_baseline
    for first, last in zip(cuts, [*cuts[1:], end], strict=True):
        if part := _measure(ruler, first, last):
            yield part[:2]


def _measure(ruler: Ruler, start: int, end: int) -> tuple[Line, _Span, float] | None:
    """A line, and how far its end is above its start."""
    written = ruler.text[start:end].rstrip()
    if not (text := _plain(written)):
        return None
    last = start + len(written) - 1
    middle = (start + last + 1) // 2  # shows the line's font; the ends are often footnote marks
    while middle < last and ruler.text[middle].isspace():  # spaces may have no font
        middle += 1
    size, direction = ruler.font(middle)
    left, first_baseline = ruler.origin(start, direction)
    right, last_baseline = ruler.origin(last, direction)
    rise = last_baseline - first_baseline
    baseline = ruler.origin(middle, direction)[1] if abs(rise) > 0.1 else first_baseline
    height = ruler.height_on_page(baseline, direction)
    line = Line(text, left, right + size / 2, baseline, size, height, direction.angle)
    line.is_bold = ruler.is_bold(middle) and ruler.is_bold(start) and ruler.is_bold(last)
    return line, (start, last + 1, direction), rise


def _plain(written: str) -> str:
    return _ODD_CHARACTER.sub(_ordinary, written).strip()


def _ordinary(match: re.Match[str]) -> str:
    character = match[0]
    if character in "\ufffe\x02":
        return "-"
    if "\uf000" <= character <= "\uf0ff":  # symbol fonts, which documents use for bullets
        return "•" if match.start() == 0 else character
    return unicodedata.normalize("NFKC", character) if "\ufb00" <= character <= "\ufb06" else " "


def _continues(run: list[Line], piece: Line) -> bool:
    """PDFium also ends a line at a superscript or a subscript."""
    line = run[0] if len(run) == 1 else max(run, key=lambda part: len(part.text))
    size = max(line.size, piece.size)
    is_level = line.angle == piece.angle and abs(line.baseline - piece.baseline) < size / 2
    return is_level and piece.left > run[-1].right - size


def _measure_words_near_gaps(ruler: Ruler, lines: list[Line], spans: list[list[_Span]]) -> None:
    """PDFium writes any gap as one space, and measuring every word would double the time.

    So start with a sample and the lines that look gapped, and spread from each gap found.
    """
    waiting = [
        index
        for index, line in enumerate(lines)
        if index % _SAMPLE_EVERY == 2
        or line.right - line.left > _AIRY_CHARACTER * line.size * len(line.text)
        or _FIGURES.search(line.text)
    ]
    seen: set[int] = set()
    while waiting:
        index = waiting.pop()
        if index in seen or not 0 <= index < len(lines):
            continue
        seen.add(index)
        line = lines[index]
        line.words = [
            Word(text, *ruler.extent(*match.span(), direction))
            for start, end, direction in spans[index]
            for match in _WORD.finditer(ruler.text, start, end)
            if (text := _plain(match[0]))
        ]
        if len(group_words(line.words, CELL_GAP * line.size)) > 1:
            waiting += range(index - 2, index + 3)
