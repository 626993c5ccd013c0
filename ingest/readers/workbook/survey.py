"""What a look through a sheet's XML finds, before calamine reads its cells."""

from dataclasses import dataclass, field

from rag.errors import SourceError

MAX_SHEET_CELLS = 50_000_000

Place = tuple[int, int]  # row and column, from 0
Area = tuple[Place, Place]


@dataclass
class Survey:
    formats: dict[Place, str] = field(default_factory=dict)  # "%", or zeros as in "00000"
    merges: list[Area] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # comments and text boxes
    uncalculated: int = 0

    def notes(self) -> list[str]:
        if not self.uncalculated:
            return []
        return [
            f"Formulas with no saved result are empty ({self.uncalculated:,}). "
            "Open the file in a spreadsheet program and save it."
        ]


def check_extent(sheet: str, rows: int, columns: int) -> None:
    """Calamine sets aside memory for every cell up to the last, and aborts if there is none."""
    if rows * columns > MAX_SHEET_CELLS:
        raise SourceError(
            f'over the limit of {MAX_SHEET_CELLS:,} cells (sheet "{sheet}" spans {rows:,} rows '
            f"and {columns:,} columns); clear any stray cell, or split the sheet"
        )
