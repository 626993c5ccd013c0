import os

import pytest

from ingest import ingest
from rag import Library
from tests.provider_server import ProviderServer
from tests.samples import EMBEDDER, LOCAL_LLM, write_handbook

FOREIGN_PREFIXES = ("RAG_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_")


@pytest.fixture(scope="session", autouse=True)
def small_models(tmp_path_factory):
    """No setting, key or `.env` of the developer's reaches a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(FOREIGN_PREFIXES) and name != "RAG_CACHE":
                patch.delenv(name)
        patch.setenv("RAG_EMBEDDING_MODEL", EMBEDDER)
        patch.setenv("RAG_LLM", LOCAL_LLM)
        patch.chdir(tmp_path_factory.mktemp("session"))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library") as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture(scope="session")
def handbook(tmp_path_factory, small_models):
    """A filled library that tests only read."""
    root = tmp_path_factory.mktemp("handbook")
    with Library(root / "library") as opened:
        ingest(opened, write_handbook(root / "docs"))
        yield opened


@pytest.fixture
def provider(monkeypatch):
    with ProviderServer() as server:
        monkeypatch.setenv("RAG_LLM_BASE_URL", server.url)
        monkeypatch.setenv("RAG_EMBEDDING_BASE_URL", server.url)
        yield server
