"""A hosted chat model, as LangChain's own class for its provider."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from rag.models.hosted.endpoint import Endpoint, find_endpoint
from rag.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

LABELS = "hosted_model"
# The SDKs insist on a key and would look for one themselves. The transport sends the real one.
PLACEHOLDER_KEY = "placeholder"
# Hidden reasoning counts against the output limit, and would leave nothing for the answer.
REASONING_TOKENS = 8192
# Older families that LangChain's model profiles no longer list.
PLAIN_FAMILIES = re.compile(r"(ft:)?(gpt-[34]|chatgpt-4|claude-3|claude-(haiku|sonnet|opus)-4)")


def load_chat(name: str, settings: Settings) -> BaseChatModel:
    """Build the chat model called PROVIDER:MODEL. Nothing is sent until it is used."""
    endpoint = find_endpoint(name, settings, "llm")
    if endpoint.provider == "ollama":
        return _ollama(endpoint, settings)
    if endpoint.provider == "openai-compatible":
        return _through_sdk(
            endpoint,
            temperature=0,
            # ChatOpenAI renames its own max_tokens to one that many servers ignore.
            extra_body={"max_tokens": settings.answer_tokens},
            use_responses_api=False,
        )
    model = _through_sdk(endpoint, stream_usage=True)
    if _answers_without_reasoning(endpoint, model):
        return model.model_copy(update={"temperature": 0, "max_tokens": settings.answer_tokens})
    return model.model_copy(update={"max_tokens": settings.answer_tokens + REASONING_TOKENS})


def _answers_without_reasoning(endpoint: Endpoint, model: BaseChatModel) -> bool:
    """Such a model also takes a temperature. An unknown one is likely new, so assumed to reason."""
    profile = model.profile or {}
    if "temperature" not in profile:
        return bool(PLAIN_FAMILIES.match(endpoint.model))
    # A Claude model that takes a temperature reasons only when asked to.
    may_reason = endpoint.provider == "openai" and profile.get("reasoning_output")
    return profile["temperature"] and not may_reason


def _through_sdk(endpoint: Endpoint, **options: Any) -> BaseChatModel:
    import httpx2

    from rag.models.hosted.transport import Transport

    sdk = endpoint.provider.removesuffix("-compatible")
    client_options = Transport(endpoint, httpx2).client_options()
    options[f"{sdk}_proxy"] = None  # LangChain refuses its proxy variable beside a client.
    return _init(
        endpoint,
        model_provider=sdk,
        api_key=PLACEHOLDER_KEY,
        max_retries=0,
        require_finish_signal=True,
        timeout=endpoint.timeout,
        http_client=httpx2.Client(**client_options),
        http_async_client=httpx2.AsyncClient(**client_options),
        **options,
    )


def _ollama(endpoint: Endpoint, settings: Settings) -> BaseChatModel:
    import httpx

    from rag.models.hosted.transport import Transport

    always_reasons = "gpt-oss" in endpoint.model  # It takes a level, and ignores False.
    return _init(
        endpoint,
        model_provider="ollama",
        temperature=0,
        reasoning="low" if always_reasons else False,
        num_predict=settings.answer_tokens + (REASONING_TOKENS if always_reasons else 0),
        num_ctx=settings.hosted_context_tokens,
        client_kwargs=Transport(endpoint, httpx).client_options(),
    )


def _init(endpoint: Endpoint, **options: Any) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    return init_chat_model(
        endpoint.model,
        base_url=endpoint.url,
        metadata={LABELS: endpoint.labels()},
        **options,
    )
