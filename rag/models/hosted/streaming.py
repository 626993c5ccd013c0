"""The text of any chat model's reply, with hosted failures as `ModelError`."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any, cast

from pydantic import SecretStr

from rag.models.hosted.chat import LABELS
from rag.models.hosted.failures import failure, translate

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage
    from langchain_core.runnables import RunnableConfig

FOREIGN_LABELS = {
    "model": "the chat model",
    "key_setting": "its API key",
    "url_setting": "its address",
    "model_fix": "Check the model's name",
    "length_fix": "Shorten the question, or retrieve fewer passages",
}
STOP_FIELDS = ("finish_reason", "stop_reason", "done_reason", "normalized_finish_reason")


def stream_text(
    model: BaseChatModel, messages: list[BaseMessage], config: RunnableConfig | None = None
) -> Generator[str, None, None]:
    """Yield the reply piece by piece. Closing this generator closes the model's stream."""
    labels = (model.metadata or {}).get(LABELS)
    answered = False
    stop_reasons: set[str] = set()
    try:
        with closing(cast("Generator[Any]", model.stream(messages, config))) as chunks:
            for chunk in chunks:
                stop_reasons.update(filter(None, map(chunk.response_metadata.get, STOP_FIELDS)))
                if text := str(chunk.text):
                    answered = True
                    yield text
    except Exception as error:
        keys = [value for value in vars(model).values() if isinstance(value, SecretStr)]
        problem = translate(error, labels or FOREIGN_LABELS, keys)
        if problem is None and labels and _is_broken_stream(error):
            problem = failure("cut" if answered else "garbled", labels)
        if problem is None:
            raise
    else:
        if labels and not stop_reasons:  # LangChain's own check does not know Ollama's ending.
            problem = failure("cut", labels)
        elif labels and not answered and stop_reasons & {"length", "max_tokens"}:
            problem = failure("silent", labels)
        else:
            return
    raise problem  # Out here it has no context: a foreign model's exception may quote its key.


def _is_broken_stream(error: Exception) -> bool:
    """Half an event, or none at all. Neither has an exception class of its own in the SDKs."""
    return type(error).__name__ == "JSONDecodeError" or "No generation chunks" in str(error)
