"""From a PROVIDER:MODEL name and the settings to an address and a key."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from rag.errors import SettingsError
from rag.settings import Settings, environment

Role = Literal["llm", "embedding"]
OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Provider:
    url: str = ""
    url_variable: str = ""
    key_variable: str = ""
    needs_key: bool = False


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", True),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", True
    ),
    "ollama": Provider(f"http://127.0.0.1:{OLLAMA_PORT}", "OLLAMA_HOST", "OLLAMA_API_KEY"),
    # Anyone's server, so it borrows no variable that was meant for OpenAI.
    "openai-compatible": Provider(),
}


@dataclass(frozen=True)
class Endpoint:
    """Where a hosted model is, and how to call it."""

    provider: str
    model: str
    role: Role
    url: str
    key: SecretStr
    key_variable: str
    timeout: float
    retries: int

    def labels(self) -> dict[str, str]:
        """What an error message may say about this endpoint."""
        return {
            "model": f"{self.provider}:{self.model} at {self.url}",
            "key_setting": self.key_variable,
            "url_setting": _setting(self.role, "base_url"),
            "model_fix": f"Run `ollama pull {self.model}`"
            if self.provider == "ollama"
            else "Check the model's name",
            "length_fix": "Lower RAG_CHUNK_TOKENS and ingest again, or shorten the query"
            if self.role == "embedding"
            else "Shorten the question, or set RAG_HOSTED_CONTEXT_TOKENS to the model's window",
        }


def is_hosted(name: str) -> bool:
    provider, colon, _ = name.partition(":")
    return bool(colon) and provider in PROVIDERS


def find_endpoint(name: str, settings: Settings, role: Role) -> Endpoint:
    provider, _, model = name.partition(":")
    if provider not in PROVIDERS or not model.strip():
        raise SettingsError(
            f"{name!r} does not name a hosted model. "
            f"Write PROVIDER:MODEL, where PROVIDER is one of {', '.join(PROVIDERS)}."
        )
    url = _find_url(provider, settings, role)
    key, key_variable = _find_key(provider, settings, role)
    timeout, retries = settings.hosted_timeout, settings.hosted_retries
    return Endpoint(provider, model, role, url, key, key_variable, timeout, retries)


def _setting(role: Role, suffix: str) -> str:
    return f"RAG_{role}_{suffix}".upper()


def _find_url(provider: str, settings: Settings, role: Role) -> str:
    usual = PROVIDERS[provider]
    variable, url = _setting(role, "base_url"), getattr(settings, f"{role}_base_url")
    if not url and (url := environment().get(usual.url_variable)):
        variable = usual.url_variable
    url = (url or usual.url).strip().rstrip("/")
    if provider == "ollama" and "://" not in url:  # Ollama's own tools take a bare host.
        url = f"http://{url}" if ":" in url else f"http://{url}:{OLLAMA_PORT}"
    if not _is_plain_address(url):
        # The value is not repeated, as it may hold a password.
        raise SettingsError(
            f"Set {variable} to the address of the {provider} server, such as "
            f"{usual.url or 'http://localhost:8000/v1'}, with no password or query in it."
        )
    return url


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and not (parts.query or "@" in url)


def _find_key(provider: str, settings: Settings, role: Role) -> tuple[SecretStr, str]:
    """The key, empty if there is none, and the variable that holds it or should."""
    usual = PROVIDERS[provider]
    variable, secret = _setting(role, "api_key"), getattr(settings, f"{role}_api_key")
    key = secret.get_secret_value().strip() if secret else ""
    if not key and (key := environment().get(usual.key_variable, "").strip()):
        variable = usual.key_variable
    if not key and usual.needs_key:
        raise SettingsError(
            f"{provider} needs a key. "
            f"Set {usual.key_variable} or {variable}, in the environment or in .env."
        )
    if not (key.isascii() and key.isprintable()):  # The HTTP client's refusal would quote it.
        raise SettingsError(f"{variable} holds a character that no key has. Copy the key again.")
    return SecretStr(key), variable
