"""A picture of a page to lines of text, measured like those of a PDF."""

import math
import re
from statistics import median

import numpy as np
from PIL import Image
from rapidocr.utils.process_img import get_rotate_crop_image

from ingest.readers.ocr.models import Transcript, find_boxes, transcribe
from ingest.readers.pdf.lines import Line, Word

WORKING_PIXELS = 9_000_000  # a page at 300 dots an inch

_MIN_CONTRAST = 24  # of 255
_MIN_CONFIDENCE = 0.7
_MIN_LETTERS_A_SQUARE = 0.3  # of a line; Chinese has about 1, and English 2
_TRIAL_LINES = 4
_PAGE_POINTS = 700  # the mean side of a sheet of paper
_TYPE_SHARE = 0.8  # of a box's height
_SIZE_NOISE = 1.3
_WORD = re.compile(r"\S+")


def recognise_lines(picture: Image.Image) -> list[Line]:
    """The lines of an RGB picture, whichever way up it is. Empty if it shows no text."""
    if (shrink := math.sqrt(WORKING_PIXELS / (picture.width * picture.height))) < 1:
        picture = picture.resize([math.ceil(side * shrink) for side in picture.size])
    pixels = np.ascontiguousarray(np.asarray(picture)[:, :, ::-1])  # the models take BGR
    if np.ptp(pixels, axis=(0, 1)).max() < _MIN_CONTRAST:
        return []
    boxes = find_boxes(pixels)
    if turns := _quarter_turns(pixels, boxes):
        pixels = np.ascontiguousarray(np.rot90(pixels, turns))
        boxes = find_boxes(pixels)

    if not boxes:
        return []
    line_height = median(_sides(box)[1] for box in boxes)
    readings = [(box, _read(pixels, box, line_height)) for box in boxes]
    readings = [(box, reading) for box, reading in readings if _is_legible(reading)]
    if _is_noise([reading.text for _, reading in readings], boxes):
        return []
    levelling = _levelling([box for box, _ in readings])
    scale = _PAGE_POINTS / math.sqrt(pixels.shape[0] * pixels.shape[1])
    page_height = pixels.shape[0] * scale
    lines = [_line(box @ levelling * scale, reading, page_height) for box, reading in readings]
    _even_out_sizes(lines)
    return sorted(lines, key=lambda line: -line.baseline)


def _sides(box: np.ndarray) -> tuple[float, float]:
    return math.dist(box[0], box[1]), math.dist(box[0], box[3])


def _is_sideways(box: np.ndarray) -> bool:
    width, height = _sides(box)
    return height >= 1.5 * width


def _quarter_turns(pixels: np.ndarray, boxes: list[np.ndarray]) -> int:
    """The boxes' shapes show the axis; the direction is the one that reads better."""
    turns = int(sum(height - width for width, height in map(_sides, boxes)) > 0)
    along = [box for box in boxes if _is_sideways(box) == turns]
    longest = sorted(along, key=lambda box: max(_sides(box)))[-_TRIAL_LINES:]
    strips = [get_rotate_crop_image(pixels, box) for box in longest]  # turns the sideways ones
    as_is = [transcribe(strip) for strip in strips]
    flipped = [transcribe(np.rot90(strip, 2)) for strip in strips]
    return turns + 2 if _legibility(flipped) > _legibility(as_is) else turns


def _legibility(readings: list[Transcript]) -> float:
    return sum(reading.confidence for reading in readings)


def _read(pixels: np.ndarray, box: np.ndarray, line_height: float) -> Transcript:
    strip = get_rotate_crop_image(pixels, box)
    if not _is_sideways(box):
        return transcribe(strip)
    if _sides(box)[1] < 1.5 * line_height:  # one narrow character, which the crop has turned
        return transcribe(np.rot90(strip, -1))
    either_way = transcribe(strip), transcribe(np.rot90(strip, 2))
    return max(either_way, key=lambda reading: reading.confidence)


def _is_noise(texts: list[str], boxes: list[np.ndarray]) -> bool:
    """Shapes in a photograph pass for lone letters, and an unknown script leaves only scraps."""
    letters = [sum(map(str.isalnum, text)) for text in texts]
    room = sum(max(sides) / min(sides) for sides in map(_sides, boxes))
    return max(letters, default=0) < 2 or sum(letters) < _MIN_LETTERS_A_SQUARE * room


def _is_legible(reading: Transcript) -> bool:
    return reading.confidence >= _MIN_CONFIDENCE and bool(reading.text.strip())


def _levelling(boxes: list[np.ndarray]) -> np.ndarray:
    """The rotation that makes the lines of a crooked scan level."""
    longer = sorted(boxes, key=lambda box: -_sides(box)[0])[: len(boxes) // 3 + 1]
    angle = median(math.atan2(*(box[1] - box[0])[::-1]) for box in longer)
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _line(box: np.ndarray, reading: Transcript, page_height: float) -> Line:
    left, right = float(box[:, 0].min()), float(box[:, 0].max())
    width, height = _sides(box)
    is_sideways = _is_sideways(box) and len(reading.text) > 2
    size = round((width if is_sideways else height) * _TYPE_SHARE, 1)
    baseline = page_height - float(box[:, 1].mean()) - size / 3
    places = [left + place * (right - left) for place in reading.places]
    words = [
        Word(word[0], places[word.start()] - size / 3, places[word.end() - 1] + size / 3)
        for word in _WORD.finditer(reading.text)
    ]
    return Line(
        " ".join(word.text for word in words),
        words[0].left,
        words[-1].right,
        baseline,
        size,
        height_on_page=baseline / page_height,
        angle=90 if is_sideways else 0,
        words=words,
        is_scanned=True,
    )


def _even_out_sizes(lines: list[Line]) -> None:
    """A box's height varies with the letters in it, so only a large difference is real."""
    usual = round(median(line.size for line in lines for _ in line.text))
    for line in lines:
        is_usual = usual / _SIZE_NOISE < line.size < usual * _SIZE_NOISE
        line.size = max(usual if is_usual else round(line.size), 1)
