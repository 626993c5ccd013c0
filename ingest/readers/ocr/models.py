"""The two models in rapidocr's wheel: one finds lines of text, the other reads them.

They are run directly, because rapidocr's own front end logs and can download models and fonts.
"""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import rag.models  # noqa: F401  # turns telemetry off, so it must load before onnxruntime

# isort: split
import cv2
import numpy as np
import onnxruntime
from rapidocr.ch_ppocr_det.utils import DBPostProcess

_FINDER, _READER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
_FINDER_PIXELS = 2_000_000  # enough for 6-point type on a whole page
_FINDER_STRIDE = 32
_MAX_ENLARGEMENT = 2
_MAX_BOXES = 5_000
_STRIP_HEIGHT, _MAX_STRIP_WIDTH = 48, 6_400


class Transcript(NamedTuple):
    text: str
    places: list[float]  # of each character's middle, from 0 to 1 along the strip
    confidence: float


def find_boxes(pixels: np.ndarray) -> list[np.ndarray]:
    """The four corners of each piece of text, clockwise from the top left."""
    height, width = pixels.shape[:2]
    scale = min(math.sqrt(_FINDER_PIXELS / (height * width)), _MAX_ENLARGEMENT)
    size = [
        max(round(side * scale / _FINDER_STRIDE), 1) * _FINDER_STRIDE for side in (width, height)
    ]
    outline = DBPostProcess(
        box_thresh=0.5, max_candidates=_MAX_BOXES, unclip_ratio=1.6, use_dilation=True
    )
    boxes, _ = outline(_run(_FINDER, pixels, *size), (height, width))
    return _merge_overlaps([box.astype(np.float32) for box in boxes])


def _merge_overlaps(boxes: list[np.ndarray]) -> list[np.ndarray]:
    """Large type is found in overlapping pieces, and the letters in both would be read twice."""
    merged: list[np.ndarray] = []
    ends = np.empty((len(boxes), 3))  # each box's right edge: its x, top and bottom
    for box in sorted(boxes, key=lambda box: box[0, 0]):
        (left, top), right, bottom = box[0], box[1, 0], box[3, 1]
        slack = 0.3 * (bottom - top)
        x, tops, bottoms = ends[: len(merged)].T
        is_level = (abs(tops - top) < slack) & (abs(bottoms - bottom) < slack)
        before = np.flatnonzero(is_level & (left + slack < x) & (x < right))
        index = before[0] if len(before) else len(merged)
        if len(before):
            merged[index][1:3] = box[1:3]
        else:
            merged.append(box)
        ends[index] = right, box[1, 1], box[2, 1]
    return merged


def transcribe(strip: np.ndarray) -> Transcript:
    """Read a picture of one line."""
    width = round(strip.shape[1] * _STRIP_HEIGHT / strip.shape[0])
    width = min(max(width, _STRIP_HEIGHT // 2), _MAX_STRIP_WIDTH)
    chances = _run(_READER, strip, width, _STRIP_HEIGHT)[0]
    best = chances.argmax(axis=1)
    # The model names a character at each step along the strip; 0 stands between characters.
    steps = np.flatnonzero((best != 0) & (best != np.append(0, best[:-1])))
    if not len(steps):
        return Transcript("", [], 0)
    alphabet = _alphabet()
    text = "".join(alphabet[index] for index in best[steps])
    places = ((steps + 0.5) / len(best)).tolist()
    return Transcript(text, places, float(chances[steps, best[steps]].mean()))


def _run(model: str, pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    smoothing = cv2.INTER_AREA if height < pixels.shape[0] else cv2.INTER_LINEAR
    resized = cv2.resize(pixels, (width, height), interpolation=smoothing)
    batch = resized.transpose(2, 0, 1)[np.newaxis].astype(np.float32) / 127.5 - 1
    session = _session(model)
    return session.run(None, {session.get_inputs()[0].name: batch})[0]


@cache
def _session(model: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False  # or the largest page's memory is held for good
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    path = files("rapidocr") / "models" / model
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@cache
def _alphabet() -> list[str]:
    characters = _session(_READER).get_modelmeta().custom_metadata_map["character"]
    return ["", *characters.splitlines(), " "]
