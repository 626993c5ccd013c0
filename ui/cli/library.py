"""The commands that fill, empty, inspect and search a library."""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ui.cli.options import JsonOption, LibraryOption, WhereOption
from ui.cli.output import say, say_json, warn
from ui.wording import count, place

if TYPE_CHECKING:
    from ingest import Report
    from rag.library import Library, Status

MOST_NOTES = 20

app = typer.Typer()
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Files and folders.")]


@app.command("ingest")
def ingest_paths(
    paths: Paths,
    text_column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A table column that holds the text.")
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2024.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep following the paths.")] = False,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add files and folders to the library, or bring them up to date."""
    from ingest import discovery, follow, ingest
    from rag.library import Library

    discovery.check_paths(paths)  # before a library's folder is made
    options: dict[str, Any] = {"text_columns": text_column, "date_order": date_order}
    with Library(library) as opened:
        reports = (
            follow(opened, *paths, **options) if watch else [ingest(opened, *paths, **options)]
        )
        for report in reports:
            say_json(report) if as_json else say(describe_report(report))


@app.command("remove")
def remove_paths(paths: Paths, library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """Take files or folders out of the library. The files themselves stay."""
    from ingest import remove
    from rag.library import Library

    with Library(library) as opened:
        report = remove(opened, *paths)
    say_json(report) if as_json else say(f"Removed {count(report.removed, 'source')}.")


@app.command()
def status(
    sources: Annotated[bool, typer.Option("--sources", help="List every source.")] = False,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what the library holds, and which files could not be read."""
    from rag.library import Library

    with Library(library) as opened:
        state, names = opened.status(), opened.sources() if sources else []
    if as_json:
        say_json(vars(state) | ({"source_names": names} if sources else {}))
    else:
        say("\n".join([_describe_status(state), *names]))


@app.command()
def reembed(
    model: Annotated[str | None, typer.Argument(help="The embedding model to move to.")] = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut and embed the library's stored text anew. No file is read."""
    import ingest

    state = ingest.reembed(library, model)
    say_json(state) if as_json else say(_describe_status(state))


@app.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[str, typer.Argument(help="Any text.")],
    k: Annotated[int, typer.Option("-k", "--k", help="How many hits.")] = 10,
    mode: Literal["hybrid", "dense", "bm25", "tfidf"] = "hybrid",
    where: WhereOption = None,
    per_document: Annotated[
        bool, typer.Option("--per-document", help="Keep only each document's best chunk.")
    ] = False,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the passages that best match a query."""
    from rag.library import Library
    from rag.retrieval.filters import parse_conditions

    with Library(library) as opened:
        hits = opened.search(query, k, mode, parse_conditions(where or []), per_document)
        warn_if_incomplete(opened)
    if as_json:
        return say_json(hits)
    for number, hit in enumerate(hits, 1):
        say(f"{number}. {place(hit)}  ({hit.score:.3f})")
        say(textwrap.fill(" ".join(hit.text.split()), 100, max_lines=4, **INDENTED), end="\n\n")
    return None if hits else say("Nothing matches.")


INDENTED: dict[str, Any] = {"initial_indent": "   ", "subsequent_indent": "   "}


def warn_if_incomplete(library: "Library") -> None:
    if pending := library.pending():
        warn(
            f"{count(pending, 'chunk')} can be found only by keyword until embedded. "
            "If no ingest is running, run `rag ingest` again."
        )
    elif library.is_empty():
        warn(f"The library {library.path} is empty. Add documents with `rag ingest PATH`.")


def describe_report(report: "Report") -> str:
    lines = [f"Note on {note.source}: {note.text}" for note in report.notes[:MOST_NOTES]]
    if len(report.notes) > MOST_NOTES:
        lines.append(f"... and {len(report.notes) - MOST_NOTES:,} more notes, which --json lists.")
    lines += [f"Skipped {skipped.source}: {skipped.reason}" for skipped in report.skipped]
    totals = (
        f"{report.added:,} added, {report.updated:,} updated, {report.removed:,} removed, "
        f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped."
    )
    return "\n".join([*lines, totals])


def _describe_status(state: "Status") -> str:
    fields = (f"{name} ({'/'.join(kinds)})" for name, kinds in state.fields.items())
    lines = [
        f"Library:  {state.library}",
        f"Holds:    {count(state.sources, 'source')}, {count(state.documents, 'document')}, "
        f"{count(state.chunks, 'chunk')} ({state.pending:,} waiting to be embedded)",
        f"Embedder: {state.embedding_model or 'none yet'}",
        f"Fields:   {', '.join(fields) or 'none'}",
    ]
    return "\n".join(lines + [f"Skipped {s.source}: {s.reason}" for s in state.skipped])
