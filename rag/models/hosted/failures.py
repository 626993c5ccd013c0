"""One clear message for each way in which a hosted request fails."""

import re
from collections.abc import Iterable, Iterator, Mapping

from pydantic import SecretStr

from rag.errors import ModelError

MESSAGES = {
    "key": "{model} refused the key. Check {key_setting}.",
    "rate": "{model} is over its rate limit or quota. Wait and try again, or check the account.",
    "length": "The text is too long for {model}. {length_fix}.",
    "model": "{model} was not found. {model_fix}, or correct {url_setting}.",
    "unreachable": "Cannot reach {model}. Check that the server is running, and {url_setting}.",
    "timeout": "{model} timed out. Try again, or raise RAG_HOSTED_TIMEOUT.",
    "server": "{model} had a server error. Try again later.",
    "cut": "The reply of {model} was cut short. Try again.",
    "refused": "{model} refused the request.",
    "garbled": "{model} did not send the expected reply. Check {url_setting}.",
    "silent": "{model} used its whole output limit before answering. Raise RAG_ANSWER_TOKENS.",
}
KIND_OF_STATUS = {401: "key", 403: "key", 404: "model", 408: "timeout", 413: "length", 429: "rate"}
# Providers report an overlong prompt with assorted statuses, so only the words tell.
TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|maximum (model|input) length|max_model_len"
    r"|(prompt|input) is too (long|large)|too many tokens|tokens exceed",
    re.IGNORECASE,
)
# Exceptions are known by name, so that no SDK has to be imported to recognise them.
PROVIDER_PACKAGES = {"openai", "anthropic", "ollama", "httpx", "httpx2"}
KIND_OF_CLASS = {
    "TimeoutException": "timeout",
    "APITimeoutError": "timeout",
    "ModelTimeoutError": "timeout",
    "IncompleteStreamError": "cut",
    "RemoteProtocolError": "cut",
    "ReadError": "cut",
    "TransportError": "unreachable",
    "APIConnectionError": "unreachable",
    "ModelConnectionError": "unreachable",
    "ContextOverflowError": "length",
    "ModelAuthenticationError": "key",
    "ModelRateLimitError": "rate",
    "ModelNotFoundError": "model",
    "ModelAPIError": "server",
}
SHORTEST_SECRET = 4
LONGEST_DETAIL = 300


def redact(text: str, keys: Iterable[SecretStr]) -> str:
    for key in (secret.get_secret_value() for secret in keys):
        if len(key) >= SHORTEST_SECRET:
            text = text.replace(key, "[key]").replace(key.replace("/", r"\/"), "[key]")
    return text


def failure(kind: str, labels: Mapping[str, str], detail: str = "") -> ModelError:
    message = MESSAGES[kind].format_map(labels)
    # A refusal of a key often quotes part of it, which `redact` cannot recognise.
    if detail and kind != "key":
        message += f" The server said: {' '.join(detail.split())[:LONGEST_DETAIL]}"
    return ModelError(re.sub(r"^the ", "The ", message))


def http_failure(status: int, detail: str, labels: Mapping[str, str]) -> ModelError:
    if status in KIND_OF_STATUS:
        kind = KIND_OF_STATUS[status]
    elif TOO_LONG.search(detail):
        kind = "length"
    elif 300 <= status < 400:
        kind = "garbled"
    else:  # An error inside a stream has no status of its own.
        kind = "refused" if 400 <= status < 500 else "server"
    return failure(kind, labels, detail)


def translate(
    error: Exception, labels: Mapping[str, str], keys: Iterable[SecretStr] = ()
) -> ModelError | None:
    """The message for a provider's exception, or None if it is of another kind."""
    if not _provider_classes(error):
        return None
    # The SDKs wrap every network failure alike, and the first cause says which it was.
    for link in reversed(list(_causes(error))):
        for name in _provider_classes(link):
            if name in KIND_OF_CLASS and not hasattr(link, "status_code"):
                return failure(KIND_OF_CLASS[name], labels)
    detail = redact(error_text(getattr(error, "body", None) or error), keys)
    return http_failure(getattr(error, "status_code", 0), detail, labels)


def error_text(body: object) -> str:
    """The message inside any provider's error body."""
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return str(getattr(body, "error", body))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _provider_classes(error: BaseException) -> list[str]:
    return [
        base.__name__
        for base in type(error).__mro__
        if base.__module__.partition(".")[0] in PROVIDER_PACKAGES
        or (base.__module__ == "langchain_core.exceptions" and base.__name__ in KIND_OF_CLASS)
    ]
