"""Which of a table's columns hold the text, the title and the id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ingest.tables.table import Cell, Table, as_written

_PROSE_WORDS = {"text", "body", "content", "description", "review", "comment", "message"}
_PROSE_WORDS |= {"abstract", "feedback", "sentence", "passage", "paragraph", "tweet", "transcript"}
# Columns with these names hold a word or a code as often as prose.
_MAYBE_PROSE_WORDS = {"summary", "note", "remark", "question", "answer", "response", "narrative"}
_TITLE_NAMES = ("title", "subject", "headline")
_ID_NAMES = ("_id", "id")
_LONG_TEXT_WORDS = 12
_PHRASE_WORDS = 3
_MIN_SHARE_WITH_PROSE = 0.2  # of the rows; a rarely filled comment column is not the text
_SAMPLE_SIZE = 500
_WORD_IN_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Scripts without spaces have about one word to two characters.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)[^\W\d_]+")


@dataclass(frozen=True)
class Roles:
    text: list[str]  # empty if the table has no prose
    title: str | None
    id: str | None


def choose_roles(table: Table, wanted: Sequence[str]) -> Roles:
    """Choose the columns, and say which in the table's notes."""
    id_column = _id_column(table)
    title = next(filter(None, (_find(table, name) for name in _TITLE_NAMES)), None)
    text = list(dict.fromkeys(filter(None, (_find(table, name) for name in wanted))))
    if absent := [name for name in wanted if not _find(table, name)]:
        outcome = "" if text else ", so the text was chosen automatically"
        table.notes.append(f"No column is named {_quoted(absent, ' or ')}{outcome}.")

    if not text and len(table.columns) == 1:
        text = list(table.columns)
    if not text:
        others = [name for name in table.columns if name not in (id_column, title)]
        text = [name for name in others if _is_prose(name, table.columns[name])]
        rows_with_prose = sum(map(any, zip(*(table.columns[name] for name in text), strict=True)))
        if rows_with_prose < len(table.lines) * _MIN_SHARE_WITH_PROSE:
            text = []
        if len(text) == 1 and not title and _only_describes(table, text[0], others):
            text = []
    if not text and title and _is_prose(title, table.columns[title]):
        text = [title]

    if text:
        table.notes.append(f"The text comes from {_quoted(text, ', ')}.")
    else:
        table.notes.append("No column holds prose, so each row's text lists all its values.")
    return Roles(text, title if text and title not in text else None, id_column)


def _find(table: Table, name: str) -> str | None:
    if name in table.columns:
        return name
    folded = name.strip().casefold()
    return next((column for column in table.columns if column.casefold() == folded), None)


def _id_column(table: Table) -> str | None:
    for column in filter(None, (_find(table, name) for name in _ID_NAMES)):
        seen = {""}
        for line, cell in zip(table.lines, table.columns[column], strict=True):
            if (value := as_written(cell)) in seen:
                problem = f'repeats "{value}"' if value else "is blank"
                where = f"{table.line_noun} {line}"
                table.notes.append(f'Column "{column}" {problem} on {where}, so it is no id.')
                break
            seen.add(value)
        else:
            return column
    return None


def _sample(cells: Sequence[Cell]) -> list[str]:
    present = [cell for cell in cells if cell]
    sample = present[:: len(present) // _SAMPLE_SIZE + 1]
    items = [item for cell in sample for item in (cell if isinstance(cell, list) else [cell])]
    return [text[:1000] for text in map(as_written, items) if text]


def _mean_words(texts: list[str]) -> float:
    return sum(len(_WORD.findall(text)) for text in texts) / max(len(texts), 1)


def _noun(name: str) -> str:
    """The last word says what a column holds: review_text is prose, review_date is not."""
    return "".join(_WORD_IN_NAME.findall(name)[-1:]).lower().removesuffix("s")


def _only_describes(table: Table, name: str, columns: list[str]) -> bool:
    """Whether a column is a short description, which says little without the name beside it."""
    if (
        _noun(name) != "description"
        or _mean_words(_sample(table.columns[name])) >= _LONG_TEXT_WORDS
    ):
        return False
    samples = (_sample(table.columns[other]) for other in columns if other != name)
    return any(_mean_words(texts) >= 1 and len(set(texts)) > len(texts) * 0.9 for texts in samples)


def _is_prose(name: str, cells: Sequence[Cell]) -> bool:
    texts = _sample(cells)
    if not texts:
        return False
    noun = _noun(name)
    if noun in _PROSE_WORDS and not isinstance(next(filter(None, cells)), list):
        return sum(any(map(str.isalpha, text)) for text in texts) * 2 >= len(texts)
    is_named = noun in _PROSE_WORDS or noun in _MAYBE_PROSE_WORDS
    return _mean_words(texts) >= (_PHRASE_WORDS if is_named else _LONG_TEXT_WORDS)


def _quoted(names: Sequence[str], joiner: str) -> str:
    return joiner.join(f'"{name}"' for name in names)
