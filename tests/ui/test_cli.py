from pathlib import Path

import pytest

from tests.samples import EMBEDDER, WINES, rag, rag_json


def test_ingest_status_search_and_remove(folder):
    (folder / "wines.csv").write_text(WINES)
    (folder / "odd.bin").write_bytes(b"\0")
    report = rag_json("ingest", folder)
    assert (report["added"], report["skipped"][0]["source"]) == (1, str(folder / "odd.bin"))
    assert Path(".rag").is_dir()
    status = rag_json("status")
    assert (status["documents"], status["embedding_model"]) == (4, EMBEDDER)
    assert status["fields"]["tasted"] == ["date"]
    hits = rag_json("search", "tannins", "--where", "points>=90", "--where", "country != US")
    assert [hit["document_id"] for hit in hits] == ["w3", "w4"]
    assert {"text", "score", "source", "page", "fields"} <= hits[0].keys()
    assert rag_json("remove", folder)["removed"] == 1
    assert rag_json("search", "tannins") == []


def test_progress_goes_to_standard_error_and_text_cannot_steer_the_terminal(folder):
    (folder / "a.jsonl").write_text('{"text": "Red \\u001b]0;title\\u0007 herring"}')
    ingested = rag("ingest", folder)
    assert "Embedding: 1 of 1 chunks" in ingested.stderr
    assert "Embedding" not in ingested.stdout
    found = rag("search", "-herring").stdout
    assert "herring" in found
    assert "\x1b" not in found


def test_ask(handbook):
    arguments = ("ask", "What is the late fee?", "--llm", "none", "--library", handbook.path)
    answer = rag_json(*arguments)
    assert "$75" in answer["text"]
    assert (answer["declined"], answer["clarification"], answer["table"]) == (False, None, None)
    assert answer["citations"][0]["page"] == 2
    assert "lease.pdf, page 2" in rag(*arguments).stdout


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["ingest", "nowhere"], {}, "nowhere"),
        (["search", "x", "--where", "colour=red"], {}, "colour"),
        (["search", "x", "--where", "points"], {}, "points>=90"),
        (["status"], {"RAG_LIBRARI": "x"}, "RAG_LIBRARY"),
        (["search", "x"], {"RAG_EMBEDDING_MODEL": "other/model"}, "rag reembed other/model"),
        (["ask", "x", "--llm", "gpt"], {}, "PROVIDER:MODEL"),
        (["ask", "x", "--llm", "openai:gpt-4o"], {}, "OPENAI_API_KEY"),
        (["models", "download", "--llm", "local:no/such"], {"HF_HUB_OFFLINE": "1"}, "no/such"),
        (["eval", "retrieval", "."], {}, "corpus.jsonl"),
    ],
)
def test_a_mistake_gives_one_message(handbook, arguments, variables, cause):
    if arguments[0] == "models":
        assert rag("models", "download", "--llm", "none").returncode == 0
    result = rag(*arguments, "--library", handbook.path, **variables)
    [message] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in message


def test_models_download_tunes_every_local_model():
    models = {model["job"]: model["runs_as"] for model in rag_json("models", "download")}
    assert models.keys() == {"embedder", "reranker", "reader", "support check", "chat"}
    assert "torch" not in models.values()
