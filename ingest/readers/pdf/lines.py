"""A line of text, from a text layer or from OCR, with where it stands and how large it is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

CELL_GAP = 0.7  # of the font size; wider than a space in any font


class Word(NamedTuple):
    text: str
    left: float
    right: float


@dataclass(slots=True, eq=False)
class Line:
    """Positions are in points, measured as if the line were upright."""

    text: str
    left: float
    right: float
    baseline: float  # grows towards the top of the page
    size: float
    height_on_page: float  # 0 at the bottom edge, 1 at the top
    angle: int  # in degrees; once the page is laid out, 0 is the way most of it runs
    words: Sequence[Word] = ()  # measured only where there may be cells
    is_bold: bool = False
    is_scanned: bool = False
    order: int = 0  # in which the file draws its lines
    region: int = 0  # which of the page's columns it stands in
    has_cells: bool = False  # holds pieces that stand apart
    is_row: bool = False  # of a recognised table
    heading_level: int = 0
    starts_heading: bool = False


def body_size(pages: Iterable[list[Line]]) -> float:
    """The size in which most of the text is set."""
    characters: Counter[float] = Counter()
    for page in pages:
        for line in page:
            characters[line.size] += len(line.text)
    return characters.most_common(1)[0][0]


def count_characters(lines: Iterable[Line]) -> int:
    return sum(len(line.text) for line in lines)


def group_words(words: Sequence[Word], gap: float) -> list[list[Word]]:
    """Words in groups that stand more than `gap` points apart."""
    groups: list[list[Word]] = []
    for word in words:
        if groups and word.left - groups[-1][-1].right <= gap:
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


def phrase(words: Sequence[Word]) -> Word:
    return Word(" ".join(word.text for word in words), words[0].left, words[-1].right)


def part_of(line: Line, words: Sequence[Word]) -> Line:
    text, left, right = phrase(words)
    return replace(line, text=text, left=left, right=right, words=words)


def rows_of(lines: Iterable[Line]) -> list[list[Line]]:
    """Lines that share a baseline, from the top down and from left to right."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.baseline):
        if rows and rows[-1][len(rows[-1]) // 2].baseline - line.baseline < 0.4 * line.size:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [row if len(row) == 1 else sorted(row, key=lambda line: line.left) for row in rows]


def joined(pieces: Sequence[Line]) -> Line:
    """One line from pieces that follow each other."""
    if len(pieces) == 1:
        return pieces[0]
    line = replace(max(pieces, key=lambda piece: len(piece.text)), words=())
    line.text, line.left, line.right = pieces[0].text, pieces[0].left, pieces[0].right
    for piece in pieces[1:]:
        line.text += ("" if piece.text[0] in ",.;:)" else " ") + piece.text
        line.has_cells |= piece.left - line.right > 2 * line.size
        line.right = max(line.right, piece.right)
    return line
