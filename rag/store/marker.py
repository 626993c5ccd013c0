"""The file in which an index records how far it has followed the catalog."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rag.store.catalog import State


class Position(NamedTuple):
    epoch: str = ""
    generation: int = 0

    @classmethod
    def of(cls, state: State) -> "Position":
        return cls(state.epoch, state.generation)

    def usable(self, state: State) -> int:
        """The generation, if an index can catch up from it; else 0."""
        is_recent = state.forgotten <= self.generation <= state.generation
        return self.generation if self.epoch == state.epoch and is_recent else 0


class Marker:
    """An index of another `version` counts as missing, and so is rebuilt."""

    def __init__(self, folder: Path, version: int) -> None:
        self._path = folder / f"generation-v{version}"

    def read(self) -> Position:
        try:
            epoch, generation = self._path.read_text("ascii").split()
            return Position(epoch, int(generation))
        except (OSError, ValueError):
            return Position()

    def write(self, position: Position) -> None:
        draft = self._path.with_suffix(".draft")
        draft.write_text(f"{position.epoch} {position.generation}", "ascii")
        draft.replace(self._path)

    def erase(self) -> None:
        with suppress(OSError):
            self._path.unlink()
