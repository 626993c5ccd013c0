"""`rag eval`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ui.cli.options import JsonOption, LlmOption
from ui.cli.output import say, say_json, say_table, warn

app = typer.Typer(help="Measure quality and speed beside the stock stack.", no_args_is_help=True)

StockOption = Annotated[bool, typer.Option(help="Also measure the stock LangChain stack.")]
ScratchOption = Annotated[
    Path | None,
    typer.Option("--library", metavar="DIR", help="Where to work. [default: in Concord's cache]"),
]


@app.command()
def retrieval(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A data set in the BEIR layout.")],
    split: Annotated[str, typer.Option(help="Which file of qrels/ to judge by.")] = "test",
    stock: StockOption = True,
    library: ScratchOption = None,
    as_json: JsonOption = False,
) -> None:
    """nDCG@10, recall and MRR of each search mode."""
    from evals.retrieval import evaluate_retrieval

    report = evaluate_retrieval(folder, split, stock, library)
    if as_json:
        return say_json(report)
    say(f"{report.dataset}, {split}: {report.documents:,} documents, {report.queries:,} queries")
    say_table(report.rows)
    for number, what in (
        (report.unjudged_queries, "queries have no judgement and were left out"),
        (report.missing_queries, "judged queries are not in the queries file"),
        (report.missing_documents, "judged documents are not in the corpus, and count as missed"),
    ):
        if number:
            warn(f"{number:,} {what}.")
    return None


@app.command()
def answers(
    data: Annotated[Path, typer.Argument(metavar="FILE", help="A question set.")],
    llm: LlmOption = None,
    questions: Annotated[int, typer.Option(min=1, help="How many of each kind to ask.")] = 100,
    split: Literal["dev", "test", "all"] = "test",
    stock_questions: Annotated[
        int, typer.Option(min=0, help="How many of each kind the stock stack also answers.")
    ] = 10,
    library: ScratchOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correctness, declining, citations, support and latency of answers."""
    from evals.answers import evaluate_answers

    report = evaluate_answers(data, llm, questions, split, stock_questions, library)
    if as_json:
        return say_json(report)
    say(f"{report.dataset}, {split}, chat model {report.llm}")
    measures = dict.fromkeys(name for scores in report.systems.values() for name in scores)
    columns = report.systems.items()
    return say_table([{"": m} | {name: row.get(m, "") for name, row in columns} for m in measures])


@app.command()
def speed(
    corpus: Annotated[
        Path | None,
        typer.Argument(help="A BEIR folder, or a CSV or JSON Lines file. [default: made-up text]"),
    ] = None,
    documents: Annotated[int, typer.Option(min=1, help="How many to time the ingest on.")] = 1000,
    queries: Annotated[int, typer.Option(min=1, help="How many to time.")] = 200,
    library: ScratchOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ingest, query and cold start, with all-MiniLM-L6-v2 on both sides."""
    from evals.speed import evaluate_speed

    report = evaluate_speed(corpus, documents, queries, library)
    if as_json:
        return say_json(report)
    say(f"{report.corpus} on {report.machine}")
    return say_table([vars(timing) for timing in report.timings])
