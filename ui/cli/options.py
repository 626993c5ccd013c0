"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

LibraryOption = Annotated[
    Path | None, Option("--library", metavar="DIR", help="The library's folder. [default: .rag]")
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
WhereOption = Annotated[
    list[str] | None,
    Option("--where", metavar="CONDITION", help="A filter such as 'points>=90'. Repeats as AND."),
]
LlmOption = Annotated[
    str | None,
    Option("--llm", metavar="NAME", help="none, local, local:HUB_ID or PROVIDER:MODEL."),
]
