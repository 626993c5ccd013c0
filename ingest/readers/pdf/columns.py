"""Cuts a page into regions that are each read from top to bottom, in reading order.

Only running prose makes columns. Short cells side by side are a table, and stay together.
"""

from itertools import groupby, pairwise

from ingest.readers.pdf.lines import CELL_GAP, Line, group_words, part_of, rows_of

# Widths and distances are in multiples of the font size.
_PROSE_WIDTH = 8
_HEADING_GAP, _SLAB_GAP, _FOOTER_GAP, _PICTURE_GAP = 1.3, 1.9, 3, 10
_MIN_PROSE_LINES = 3
_EDGE_NOISE = 5  # points
_MAX_TRIES = 4
_MAX_DEPTH = 6

_Sides = tuple[list[Line], list[Line]]
_Slab = list[tuple[list[Line], _Sides | None]]


def split_columns(lines: list[Line]) -> list[list[Line]]:
    regions = _split(lines, depth=0)
    if len(regions) == 1 or lines[0].is_scanned:
        return regions
    # Lines drawn one under the other are one passage, wherever a cut fell.
    placed = [(line, index) for index, region in enumerate(regions) for line in region]
    regions = [[] for _ in regions]
    above, home = None, 0
    for line, index in sorted(placed, key=lambda pair: pair[0].order):
        if not (above and index != home and _is_directly_under(line, above)):
            home = index
        regions[home].append(line)
        above = line
    return [region for region in regions if region]


def _is_directly_under(line: Line, above: Line) -> bool:
    is_close = 0 < above.baseline - line.baseline < 1.5 * line.size
    return is_close and line.left < above.right and above.left < line.right


def _split(lines: list[Line], depth: int) -> list[list[Line]]:
    for gutter in _possible_gutters(lines) if depth < _MAX_DEPTH else ():
        regions = _cut(lines, gutter)
        if len(regions) > 1:
            return [part for region in regions for part in _split(region, depth + 1)]
    return [lines]


def _is_prose(line: Line) -> bool:
    if line.right - line.left < _PROSE_WIDTH * line.size or "....." in line.text:
        return False
    if not line.words:
        return True
    return len(group_words(line.words, 1.5 * line.size)) <= 1 + line.text[0].isdigit()


def _possible_gutters(lines: list[Line]) -> list[float]:
    """Just left of where several long lines start, with room for a column before them."""
    margin = min(line.left for line in lines)
    starts = []
    for line in lines:
        width = _PROSE_WIDTH * line.size
        groups = group_words(line.words, CELL_GAP * line.size) if line.words else ()
        spans = [(words[0].left, words[-1].right) for words in groups] or [(line.left, line.right)]
        starts += [left for left, right in spans if left - margin > width < right - left]
    edges: list[list[float]] = []
    for start in sorted(starts):
        if not edges or start - edges[-1][0] > _EDGE_NOISE:
            edges.append([])
        edges[-1].append(start)
    edges.sort(key=len, reverse=True)
    gutters = [edge[0] - 1 for edge in edges[:_MAX_TRIES] if len(edge) >= _MIN_PROSE_LINES]
    # With hanging indents most lines start further in than the column does.
    return sorted(gutters, key=lambda gutter: sum(not _sides([line], gutter) for line in lines))


def _cut(lines: list[Line], gutter: float) -> list[list[Line]]:
    """From the top down: full-width regions, and the left and right of each band of columns."""
    regions: list[list[Line]] = [[]]
    bands = _bands([(row, _sides(row, gutter)) for row in rows_of(lines)])
    for is_full_width, band in bands:
        # A lone line under both columns is a footer, or the heading of what follows them.
        least_gap = _FOOTER_GAP if band is bands[-1][1] else _HEADING_GAP
        is_heading = len(band) > 1 and _lone_gap(band[-2][0], band[-1][0]) > least_gap
        body = band[:-1] if is_heading else band
        left = [line for _, sides in body if sides for line in sides[0]]
        right = [line for _, sides in body if sides for line in sides[1]]
        if not is_full_width and _are_columns(left, right):
            regions += [left, right, band[-1][0] if is_heading else []]
        else:
            regions[-1] += [line for row, _ in band for line in row]
    return [region for region in regions if region]


def _gap(above: list[Line], row: list[Line]) -> float:
    return (above[0].baseline - row[0].baseline) / row[0].size


def _lone_gap(above: list[Line], row: list[Line]) -> float:
    return _gap(above, row) if len(row) == 1 and row[0].text[0].isupper() else 0


def _bands(rows: _Slab) -> list[tuple[bool, _Slab]]:
    """Runs of full-width rows and of the others. Columns start afresh under a wide picture."""
    bands: list[tuple[bool, _Slab]] = []
    for slab in _slabs(rows):
        is_full_width = _is_full_width(slab)
        if (
            bands
            and bands[-1][0] == is_full_width
            and _gap(bands[-1][1][-1][0], slab[0][0]) < _PICTURE_GAP
        ):
            bands[-1][1].extend(slab)
        else:
            bands.append((is_full_width, slab))
    return bands


def _sides(row: list[Line], gutter: float) -> _Sides | None:
    """What stands on each side of the gutter, or None if text crosses it."""
    left, right = [], []
    for line in row:
        if line.right <= gutter:
            left.append(line)
        elif line.left >= gutter:
            right.append(line)
        else:  # some files draw straight across the columns
            before = [word for word in line.words if word.right <= gutter]
            after = line.words[len(before) :]
            if not before or not after or after[0].left < gutter:
                return None
            if after[0].left - before[-1].right < CELL_GAP * line.size:
                return None
            left.append(part_of(line, before))
            right.append(part_of(line, after))
    return left, right


def _slabs(rows: _Slab) -> list[_Slab]:
    """Runs of rows with no blank strip between them, which all cross the gutter or all do not."""
    slabs = [rows[:1]]
    for (above, above_sides), (row, sides) in pairwise(rows):
        is_apart = _gap(above, row) > _SLAB_GAP
        # The short last line of a full-width paragraph goes with that paragraph.
        is_tail = (
            not (is_apart or above_sides or row[0].text[0].isupper()) and sides and not sides[1]
        )
        if is_apart or ((sides is None) != (above_sides is None) and not is_tail):
            slabs.append([])
        slabs[-1].append((row, sides))
    return slabs


def _is_full_width(slab: _Slab) -> bool:
    if slab[0][1] is None:
        return True
    across = [sides for _, sides in slab if sides and sides[0] and sides[1]]
    cells = sum(not (_is_prose(left[-1]) or _is_prose(right[0])) for left, right in across)
    if any(_count_cells(row) > 2 for row, _ in slab) and cells:
        return cells * 2 > len(slab) or not any(_is_prose(line) for row, _ in slab for line in row)
    return cells * 2 > len(slab) > 1


def _count_cells(row: list[Line]) -> int:
    return sum(len(group_words(line.words, 1.5 * line.size)) or 1 for line in row)


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    if not (_runs_on(left) and _runs_on(right)):
        return False
    # A table of long cells looks the same, but is drawn a cell on each side at a time.
    drawn = sorted(
        [(line.order, 0, line.baseline) for line in left]
        + [(line.order, 1, line.baseline) for line in right]
    )
    runs = [list(run) for _, run in groupby(drawn, key=lambda entry: entry[1])]
    level_starts = sum(
        len(first) + len(second) > 2 and first[0][1] == 0 and abs(first[0][2] - second[0][2]) < 1
        for first, second in pairwise(runs)
    )
    if left[0].is_scanned or len(runs) <= max(3, len(drawn) / 12):
        return True
    is_all_prose = all(sum(map(_is_prose, side)) > 0.7 * len(side) for side in (left, right))
    return is_all_prose and level_starts < max(3, len(runs) / 3)


def _runs_on(lines: list[Line]) -> bool:
    """Whether sentences carry on from one long line to the next."""
    prose = [line for line in lines if _is_prose(line) or len(line.text) > 60]
    # Scripts without capitals give no sign, and get the benefit of the doubt.
    mid_sentence = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in prose)
    return len(prose) >= max(_MIN_PROSE_LINES, len(lines) / 4) and mid_sentence * 5 >= len(prose)
