"""Joins a PDF's lines into paragraphs. Table rows, list items and headings keep their lines."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from ingest.readers.pdf.hyphens import SOFT_HYPHEN, Spellings
from ingest.readers.pdf.lines import Line
from rag.documents import Heading

_SAME_PARAGRAPH, _NEW_LINE, _NEW_PARAGRAPH = " ", "\n", "\n\n"
BULLET = re.compile(r"[•◦▪■□●○‣∙·➢►✓]|[-–*] ")
_ITEM_NUMBER = re.compile(r"\(?(?:\d{1,3}(?:\.\d+)*|[a-z]|[ivx]{2,4})[.)] |\[\d+\] ")
_SENTENCE_END = re.compile(r"[.!?:;。！？][\"'”’)\]]*$")
_ATTACHED_DASH = re.compile(r"\S[-‐–—]$")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_WIDE = re.compile(r"[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]")
_FIGURE = re.compile(r"(?<!\S)[-+$€£(]?\d[\d.,/%)]*(?!\S)")
# Widths and distances are in multiples of the font size.
_CHARACTER_WIDTH = 0.5
_SPARSE_CHARACTER_WIDTH = 0.7  # wider than any font's letters, so the line has gaps
_USUAL_LEADING, _MAX_LEADING = 1.25, 2.6
_MIN_COLUMN_WIDTH = 12
_NEIGHBOURS = 3


def lay_out(pages: list[list[Line]]) -> tuple[str, tuple[int, ...], tuple[Heading, ...]]:
    """The document's text, the offset of each page, and the headings."""
    spellings = Spellings(line.text for page in pages for line in page)
    leadings = _leadings(pages)
    pieces: list[str] = []
    page_starts: list[int] = []
    headings: list[Heading] = []
    length = 0
    for page in pages:
        page_starts.append(length)
        for index, line in enumerate(page):
            piece = line.text.replace(SOFT_HYPHEN, "")
            joint = _joint(page, index, leadings) if index + 1 < len(page) else _NEW_PARAGRAPH
            if joint == _SAME_PARAGRAPH:
                piece = _run_on(line.text, page[index + 1].text, spellings).replace(SOFT_HYPHEN, "")
                joint = ""
            if line.starts_heading:
                headings.append(Heading(length, line.heading_level, piece))
            elif line.heading_level:
                headings[-1] = headings[-1]._replace(text=headings[-1].text + piece)
            pieces.append(piece + joint)
            length += len(pieces[-1])
    text = "".join(pieces).removesuffix(_NEW_PARAGRAPH)
    return text, tuple(min(start, len(text)) for start in page_starts), tuple(headings)


def _leadings(pages: list[list[Line]]) -> dict[float, float]:
    """For each font size, the usual distance between the lines of one sentence."""
    distances: dict[float, Counter[float]] = defaultdict(Counter)
    for page in pages:
        for line, below in pairwise(page):
            distance = round((line.baseline - below.baseline) / line.size, 1)
            if 0.8 < distance < _MAX_LEADING and not _SENTENCE_END.search(line.text[-4:]):
                distances[line.size][distance] += 1
    return {size: counts.most_common(1)[0][0] for size, counts in distances.items()}


def _joint(page: list[Line], index: int, leadings: dict[float, float]) -> str:
    """What stands between a line and the next."""
    line, below = page[index], page[index + 1]
    if line.heading_level or below.heading_level:
        is_one_heading = below.heading_level and not below.starts_heading
        return _SAME_PARAGRAPH if is_one_heading else _NEW_PARAGRAPH

    if line.is_row or below.is_row:
        return _NEW_LINE if line.is_row == below.is_row else _NEW_PARAGRAPH

    ends_sentence = bool(_SENTENCE_END.search(line.text[-4:]))
    is_numbered = bool(_ITEM_NUMBER.match(below.text))
    runs_on = not ends_sentence and not is_numbered and below.text[0].islower()
    distance = (line.baseline - below.baseline) / max(line.size, below.size)
    is_resized = abs(line.size - below.size) > 0.12 * line.size
    if distance < 0:  # the top of the next column
        return _SAME_PARAGRAPH if runs_on and not is_resized else _NEW_PARAGRAPH
    slack = 1.7 if line.is_scanned and runs_on else 1.25  # OCR only estimates positions
    if distance > leadings.get(line.size, _USUAL_LEADING) * slack:
        return _NEW_PARAGRAPH
    if is_resized and not runs_on:
        return _NEW_PARAGRAPH
    if BULLET.match(below.text):
        return _NEW_LINE

    is_full = _is_full(page, index)
    if runs_on and (is_full or line.text[-1] in "-," or line.text[-1] == SOFT_HYPHEN):
        is_table = _is_table_row(line) and _is_table_row(below) and line.text[-1] != "-"
        return _NEW_LINE if is_table else _SAME_PARAGRAPH
    if is_numbered and (ends_sentence or not is_full or _ITEM_NUMBER.match(line.text)):
        return _NEW_LINE
    if _is_table_row(line) or _is_table_row(below):
        return _NEW_LINE
    if ends_sentence and (not is_full or _is_indented(page, index + 1)):
        return _NEW_PARAGRAPH
    return _SAME_PARAGRAPH if is_full or _ATTACHED_DASH.search(line.text[-2:]) else _NEW_LINE


def _is_full(page: list[Line], index: int) -> bool:
    """Whether the line ended because the next word did not fit."""
    line, below = page[index], page[index + 1]
    edge = max(
        other.right if other.left < line.right else line.right
        for other in page[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        if abs(other.size - line.size) < 1 and other.region == line.region
    )
    next_word = 2 if _UNSPACED.match(below.text) else len(below.text.partition(" ")[0])
    room = (edge - line.right) / line.size
    is_column = edge - line.left >= _MIN_COLUMN_WIDTH * line.size
    return is_column and room < (next_word + 1) * _CHARACTER_WIDTH + 1.5


def _is_indented(page: list[Line], index: int) -> bool:
    """Whether a line starts further in than the lines above and below it."""
    line, around = page[index], page[index - 1 : index + 2 : 2]
    return all(line.left - other.left > 0.7 * line.size for other in around)


def _is_table_row(line: Line) -> bool:
    words = line.text.count(" ") + 1
    if words < 2:
        return False
    characters = len(line.text) + (0 if line.text.isascii() else len(_WIDE.findall(line.text)))
    if line.right - line.left > (characters + 2) * line.size * _SPARSE_CHARACTER_WIDTH:
        return True
    figures = len(_FIGURE.findall(line.text))
    return line.has_cells or "....." in line.text or (figures >= 3 and figures * 2 >= words)


def _run_on(text: str, following: str, spellings: Spellings) -> str:
    """A line's text as it reads with the next line directly after it."""
    if spellings.is_split_word(text, following):
        return text[:-1]
    is_unspaced = _UNSPACED.match(text[-1]) and _UNSPACED.match(following)
    if is_unspaced or text.endswith(SOFT_HYPHEN) or _ATTACHED_DASH.search(text[-2:]):
        return text
    return text + " "
