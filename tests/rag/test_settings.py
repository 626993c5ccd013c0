from pathlib import Path

import pytest

from rag import Library, RagError
from rag.settings import Settings

ROOT = Path(__file__).parents[2]


def test_arguments_beat_the_environment_which_beats_the_env_file(monkeypatch):
    Path(".env").write_text("RAG_LIBRARY=here\nRAG_SPARSE=tfidf\nRAG_DENSE_WEIGHT=0.1\nOTHER=1\n")
    monkeypatch.setenv("RAG_DENSE_WEIGHT", "0.2")
    monkeypatch.setenv("RAG_CHUNK_TOKENS", "100")
    with Library(chunk_tokens=200) as library:
        found = library.settings
    assert library.path.name == "here"
    assert (found.sparse, found.dense_weight, found.chunk_tokens) == ("tfidf", 0.2, 200)


@pytest.mark.parametrize(
    ("line", "message"),
    [("RAG_EMBEDING_MODEL=x", "Did you mean RAG_EMBEDDING_MODEL"), ("RAG_SPARSE=x", "RAG_SPARSE")],
)
def test_a_mistaken_setting_is_named(line, message):
    Path(".env").write_text(line)
    with pytest.raises(RagError, match=message):
        Library()


@pytest.mark.parametrize("page", [".env.example", "docs/settings.md"])
def test_every_setting_is_documented(page):
    text = (ROOT / page).read_text()
    assert [name for name in Settings.model_fields if f"RAG_{name.upper()}" not in text] == []
