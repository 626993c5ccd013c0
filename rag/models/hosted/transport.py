"""The one path to a provider: it adds the key, retries, and takes the key out of errors.

The SDKs differ here. Ollama's never retries, Anthropic's obeys a Retry-After of weeks, and all
quote error bodies in their exceptions. Working below them gives every provider one behaviour,
through `invoke` and tools as well, and means that no SDK or LangChain object sees the key.
"""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Iterator
from email.utils import mktime_tz, parsedate_tz
from types import ModuleType
from typing import Any

import httpx
import httpx2
from pydantic import SecretStr

from rag.models.hosted.endpoint import Endpoint
from rag.models.hosted.failures import redact

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 8
LONGEST_RETRY_AFTER_SECONDS = 60
# OpenAI's SDK adds organisation, project and custom headers from the environment.
NEUTRAL_HEADERS = {"accept", "accept-encoding", "content-type", "user-agent"}
REPLACED_HEADERS = {"authorization", "x-api-key", "content-length"}


class Transport:
    """A sync and async transport for `http`, which is httpx (Ollama) or httpx2 (the others)."""

    def __init__(self, endpoint: Endpoint, http: ModuleType) -> None:
        self._endpoint = endpoint
        self._http = http
        # A whole client, because a bare transport ignores HTTPS_PROXY and NO_PROXY.
        self._client = http.Client(timeout=endpoint.timeout)

    def client_options(self) -> dict[str, Any]:
        # A redirect would come back through here and take the key to another host.
        return {"transport": self, "follow_redirects": False}

    def handle_request(self, request: Any) -> Any:
        response = self._send_with_retries(self._prepare(request))
        # The body is decompressed and may be redacted, so these two no longer describe it.
        stale = ("content-encoding", "content-length")
        headers = [pair for pair in response.headers.raw if pair[0].decode().lower() not in stale]
        body = _RedactedBody(response, self._endpoint.key)
        return self._http.Response(response.status_code, headers=headers, stream=body)

    async def handle_async_request(self, request: Any) -> Any:
        return await asyncio.to_thread(self.handle_request, request)

    def close(self) -> None:
        self._client.close()

    async def aclose(self) -> None:
        self.close()

    def _prepare(self, request: Any) -> Any:
        provider, key = self._endpoint.provider, self._endpoint.key.get_secret_value()
        names = set(request.headers) - REPLACED_HEADERS
        if provider == "openai-compatible":
            names &= NEUTRAL_HEADERS
        headers = {name: request.headers[name] for name in names}
        if provider == "anthropic":
            headers["x-api-key"] = key
        elif key:
            headers["authorization"] = f"Bearer {key}"
        content = request.read()
        if provider == "ollama":
            # Ollama cuts overlong input silently by default, and its SDK's chat has no switch.
            content = json.dumps(json.loads(content) | {"truncate": False})
        return self._client.build_request(
            request.method, request.url, headers=headers, content=content
        )

    def _send_with_retries(self, request: Any) -> Any:
        for attempt in range(self._endpoint.retries):
            wait = min(FIRST_BACKOFF_SECONDS * 2**attempt, LONGEST_BACKOFF_SECONDS)
            wait *= random.uniform(0.75, 1)
            try:
                response = self._client.send(request, stream=True)
            except self._http.TransportError:
                pass
            else:
                wait = _retry_after(response.headers.get("retry-after", ""), default=wait)
                if not _is_transient(response.status_code) or wait > LONGEST_RETRY_AFTER_SECONDS:
                    return response
                response.close()
            time.sleep(wait)
        return self._client.send(request, stream=True)


def _is_transient(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def _retry_after(header: str, default: float) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    try:
        return max(0, float(header))
    except ValueError:
        date = parsedate_tz(header)
        return max(0, mktime_tz(date) - time.time()) if date else default


class _RedactedBody(
    httpx.SyncByteStream, httpx.AsyncByteStream, httpx2.SyncByteStream, httpx2.AsyncByteStream
):
    """A response's body, line by line, without the key that a server may echo in an error."""

    def __init__(self, response: Any, key: SecretStr) -> None:
        self._response = response
        self._key = key

    def __iter__(self) -> Iterator[bytes]:
        unfinished = b""
        try:
            for data in self._response.iter_bytes():
                *lines, unfinished = (unfinished + data).split(b"\n")
                yield from (self._redact(line + b"\n") for line in lines)
            yield self._redact(unfinished)
        finally:
            self.close()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        lines = iter(self)
        while line := await asyncio.to_thread(next, lines, b""):
            yield line

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        self.close()

    def _redact(self, line: bytes) -> bytes:
        # Answers stay untouched, as a local server's key is often an ordinary word.
        if self._response.is_success and b'"error"' not in line:
            return line
        return redact(line.decode(errors="replace"), [self._key]).encode()
