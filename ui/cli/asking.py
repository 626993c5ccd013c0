"""The commands that answer questions: in the terminal, and in the window."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from ui.cli.library import INDENTED, describe_report, warn_if_incomplete
from ui.cli.options import JsonOption, LibraryOption, LlmOption, WhereOption
from ui.cli.output import say, say_json, warn
from ui.wording import count, place

app = typer.Typer()


@app.command()
def chat(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH...]", help="Files and folders to add.")
    ] = None,
    llm: LlmOption = None,
    manual: Annotated[bool, typer.Option("--manual", help="Chat about Concord's manual.")] = False,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="[default: 7860 or later]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the window in your browser.")] = True,
    library: LibraryOption = None,
) -> None:
    """Ingest the paths and open the chat window."""
    from ingest import discovery, ingest
    from rag.chain import build_chain
    from rag.library import Library
    from rag.settings import load_settings
    from ui.window import serve

    settings, paths = load_settings(library=library), list(paths or [])
    discovery.check_paths(paths)
    is_first_run = "library" not in settings.model_fields_set and not settings.library.exists()
    if manual or (is_first_run and not paths):
        warn("This chat is about Concord's manual. For your own documents: rag chat FOLDER")
        paths, library = _manual(), library or settings.cache / "manual"
    with Library(library) as opened:
        chain = build_chain(opened, llm)
        report = ingest(opened, *paths, wait=False)
        if paths:
            say(describe_report(report))
        serve(chain, port, browser, announce=lambda url: say(f"Chat at {url} (Ctrl-C ends it)"))
        opened.close(wait=False)


def _manual() -> list[str]:
    """In a wheel the manual lies inside this package, and in a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    checkout = [package.parent / "docs", package.parent / "README.md"]
    return list(map(str, checkout if all(p.exists() for p in checkout) else [package / "manual"]))


@app.command(context_settings={"ignore_unknown_options": True})
def ask(
    question: str,
    llm: LlmOption = None,
    k: Annotated[
        int | None, typer.Option("-k", "--k", help="Passages to weigh. [default: 20]")
    ] = None,
    where: WhereOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question from the documents, with citations."""
    from rag.answering.answer import Answer
    from rag.chain import build_chain
    from rag.library import Library
    from rag.retrieval.filters import parse_conditions

    with Library(library) as opened:
        chain = build_chain(opened, llm, k=k, where=parse_conditions(where or []))
        warn_if_incomplete(opened)
        answer = Answer()
        for piece in chain.stream(question):
            answer += piece
            if not as_json:
                say(piece.text, end="")
    if as_json:
        return say_json({name: value for name, value in vars(answer).items() if name != "draft"})
    say()
    if answer.closest:
        say("\nThe closest passages:")
    for number, citation in enumerate(answer.citations or answer.closest, 1):
        say(f"\n[{number}] {place(citation)}")
        say(textwrap.fill(f'"{" ".join(citation.quote.split())}"', 100, **INDENTED))
        if citation.details:
            say(textwrap.fill(citation.details, 100, **INDENTED))
    if answer.removed:
        warn(f"\nLeft out {count(len(answer.removed), 'sentence')} that no document supports.")
    for note in answer.notes:
        warn(note)
    return None
