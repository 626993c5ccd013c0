"""The `rag` command. Each command imports what it needs, so that a quick one stays quick."""

import io
import logging
import os
import sys

import typer

from rag.errors import RagError
from ui.cli import asking, evaluation, library, models
from ui.cli.output import warn

app = typer.Typer(
    name="rag",
    help="Concord: cited answers about your own documents, on your own computer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
    rich_markup_mode=None,
)
app.add_typer(asking.app)
app.add_typer(library.app)
app.add_typer(models.app, name="models")
app.add_typer(evaluation.app, name="eval")

# A key left in the environment by another project must not send questions to LangSmith.
PRIVATE = {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
QUIET = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_VERBOSITY": "error", "TQDM_DISABLE": "1"}


def main() -> None:
    os.environ.update(QUIET | dict(os.environ) | PRIVATE)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a document's script
    log = logging.getLogger("rag")
    log.addHandler(_Messages())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except RagError as error:
        warn(f"Error: {error}")
        sys.exit(1)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())
