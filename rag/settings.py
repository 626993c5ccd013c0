"""Every setting. Each is also a `RAG_*` variable in the environment or in `.env`."""

import difflib
import os
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from rag.errors import SettingsError

PREFIX = "RAG_"
ENV_FILE = ".env"


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "concord"


class Settings(BaseSettings):
    """Build one with `load_settings`, which turns mistakes into clear errors."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_file=ENV_FILE, env_ignore_empty=True, extra="ignore", frozen=True
    )

    library: Path = Field(Path(".rag"), description="The library's folder")
    cache: Path = Field(default_factory=_default_cache, description="Where tuned models are kept")
    device: Literal["auto", "cpu", "cuda", "mps"] = Field("auto", description="Where models run")
    precision: Literal["int8", "float32"] = Field("int8", description="Of encoders on the CPU")

    embedding_model: str = Field(
        "ibm-granite/granite-embedding-small-english-r2",
        description="A sentence-transformers model or folder, or PROVIDER:MODEL",
    )
    embedding_base_url: str | None = Field(None, description="The hosted embedder's address")
    embedding_api_key: SecretStr | None = Field(None, description="The hosted embedder's key")
    chunk_tokens: int = Field(400, ge=32, le=8000, description="The most tokens in a chunk")
    read_timeout: float = Field(120, gt=0, description="Seconds to read a file, and for each MB")

    sparse: Literal["bm25", "tfidf"] = Field("bm25", description="The sparse half of hybrid search")
    dense_weight: float = Field(0.7, ge=0, le=1, description="The dense half's share of the score")

    reranker_model: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2", description="Orders passages for a question"
    )
    reader_model: str = Field("deepset/roberta-base-squad2", description="Finds the answer's span")
    entailment_model: str = Field(
        "cross-encoder/nli-deberta-v3-xsmall", description="Checks written sentences"
    )
    decline_below: float = Field(0.5, ge=0, le=1, description="The least confidence that answers")
    support_check: bool = Field(True, description="Whether written sentences are checked")

    llm: str = Field("local", description="none, local, local:HUB_ID or PROVIDER:MODEL")
    llm_base_url: str | None = Field(None, description="The hosted chat model's address")
    llm_api_key: SecretStr | None = Field(None, description="The hosted chat model's key")
    answer_tokens: int = Field(300, ge=1, description="The longest answer, in tokens")

    hosted_context_tokens: int = Field(8192, ge=1024, description="A hosted model's prompt window")
    hosted_timeout: float = Field(60, gt=0, description="Seconds to wait for a hosted model")
    hosted_retries: int = Field(2, ge=0, le=10, description="Retries of a failed hosted request")

    @field_validator("library", "cache")
    @classmethod
    def _from_home(cls, path: Path) -> Path:
        return Path(os.path.expanduser(path))  # noqa: PTH111  (pathlib's fails on "~name")


def environment() -> dict[str, str]:
    """The variables of `.env`, overridden by those of the process."""
    try:
        from_file = {name: value for name, value in dotenv_values(ENV_FILE).items() if value}
    except (UnicodeError, OSError) as error:
        raise SettingsError(f"Cannot read {ENV_FILE}. Save it as UTF-8. ({error})") from None
    return from_file | dict(os.environ)


def load_settings(**overrides: Any) -> Settings:
    """Read the settings. An override beats the environment, unless it is None."""
    variables = [name for name in environment() if name.upper().startswith(PREFIX)]
    for name in [*variables, *overrides]:
        _check_known(name)
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = PREFIX + str(problem["loc"][0]).upper()
        raise SettingsError(f"{name} cannot be {problem['input']!r}. {problem['msg']}.") from None


def _check_known(name: str) -> None:
    is_variable = name.upper().startswith(PREFIX)
    key = name[len(PREFIX) :].lower() if is_variable else name
    if key in Settings.model_fields:
        return
    known = [PREFIX + field.upper() if is_variable else field for field in Settings.model_fields]
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
    raise SettingsError(f"Unknown setting {name}. {hint}")
