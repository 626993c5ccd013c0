"""Fetches and tunes ahead every local model that the settings call for."""

from dataclasses import dataclass

from rag.library import Library
from rag.models import hosted, tuned
from rag.models.chat import chat_model
from rag.models.local_chat import LocalChatModel
from rag.settings import Settings
from rag.store.catalog import CATALOG_FILE


@dataclass(frozen=True)
class ReadyModel:
    job: str
    name: str
    revision: str
    runs_as: str


def download_models(settings: Settings) -> list[ReadyModel]:
    embedder, revision = settings.embedding_model, None
    if (settings.library / CATALOG_FILE).exists():
        with Library(**settings.model_dump(exclude_unset=True)) as library:
            status = library.status()
        embedder, revision = status.embedding_model or embedder, status.embedding_revision
    wanted: list[tuple[str, str, tuned.Role]] = [
        ("embedder", embedder, "embedder"),
        ("reranker", settings.reranker_model, "classifier"),
        ("reader", settings.reader_model, "reader"),
        ("support check", settings.entailment_model, "classifier"),
    ]
    chat = None if hosted.is_hosted(settings.llm) else chat_model(None, settings)
    if isinstance(chat, LocalChatModel):
        wanted.append(("chat", chat.model, "chat"))
    ready = []
    for job, name, role in wanted:
        if not hosted.is_hosted(name):
            card = tuned.load(name, role, settings, revision if role == "embedder" else None).card
            ready.append(ReadyModel(job, name, card.revision, card.variant))
    return ready
