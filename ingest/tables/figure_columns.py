"""Table rows that were typed as one, with a whole column of figures in each cell."""

import re
from collections.abc import Iterator

from ingest.tables.spans import without_repeats

_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*\w{0,2}\W{0,3}|[-–—]+|n/?a|nil", re.IGNORECASE)
_UNIT = re.compile(r"\D{1,4}|\D{0,3}000s?")


def unstacked(row: list[str]) -> Iterator[list[str]]:
    stacks = [cell.split("\n") if cell else [] for cell in without_repeats(row)]
    figures = [stack for stack in stacks if _is_column_of_figures(stack)]
    if not figures:
        yield row
        return
    for stack in figures:
        if _UNIT.fullmatch(stack[0]) and not _FIGURE.fullmatch(stack[0]):
            unit = stack.pop(0)
            stack[:] = [f"{text} {unit}" if text[-1].isdigit() else text for text in stack]
    tallest = max(figures, key=len)
    stacks = [stack if stack in figures else _fit_labels(stack, len(tallest)) for stack in stacks]
    tall = [stack for stack in stacks if len(stack) > 1]
    # Pairing columns of unequal length would give figures the wrong labels.
    if len(tall) < 2 or not all(_lines_up(stack, tallest) for stack in tall):
        yield [" / ".join(stack) for stack in stacks]
        return
    for index in range(len(tallest)):
        # A lone label holds for every line, and a lone figure only for the first.
        yield [
            stack[0] if _is_lone_label(stack) else "".join(stack[index : index + 1])
            for stack in stacks
        ]


def _is_lone_label(stack: list[str]) -> bool:
    return len(stack) == 1 and not _FIGURE.fullmatch(stack[0])


def _lines_up(stack: list[str], tallest: list[str]) -> bool:
    """A shorter column does if it ends in a percentage, on the same line as the other's."""
    if len(stack) >= len(tallest):
        return len(stack) == len(tallest)
    shapes = [["%" in text for text in column[: len(stack)]] for column in (stack, tallest)]
    return shapes[0] == shapes[1] and shapes[0][-1] and not all(shapes[0])


def _is_column_of_figures(stack: list[str]) -> bool:
    count = sum(bool(_FIGURE.fullmatch(text)) for text in stack)
    return count >= 2 and count * 3 >= len(stack) * 2


def _fit_labels(labels: list[str], height: int) -> list[str]:
    """Rejoin labels that run over two lines, if there are more labels than figures."""
    if len(labels) <= height:
        return labels
    joined = labels[:1]
    for label in labels[1:]:
        if label[0].islower() or label[0] == "(" or joined[-1].endswith(":"):
            joined[-1] += f" {label}"
        else:
            joined.append(label)
    return joined
