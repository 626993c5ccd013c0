"""`rag models`."""

import typer

from ui.cli.options import JsonOption, LibraryOption, LlmOption
from ui.cli.output import say_json, say_table

app = typer.Typer(help="Manage the local models.", no_args_is_help=True)


@app.command()
def download(
    llm: LlmOption = None, library: LibraryOption = None, as_json: JsonOption = False
) -> None:
    """Fetch and tune the local models now, so that later use needs no network."""
    from rag.prefetch import download_models
    from rag.settings import load_settings

    models = download_models(load_settings(llm=llm, library=library))
    say_json(models) if as_json else say_table([vars(model) for model in models])
