import asyncio
import gc
import logging
import os
import socket
import subprocess
import sys
import time
import traceback
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage

from rag.errors import LibraryError, ModelError, SettingsError
from rag.models.hosted import is_hosted, load_chat, load_embeddings, stream_text, transport
from rag.settings import Settings
from tests.provider_server import DIMENSIONS, ProviderServer, embed

KEY = "sk-test-0123456789abcdef"
CHATS = ["openai:gpt-4.1", "anthropic:claude-haiku-4-5", "ollama:qwen3:4b", "openai-compatible:m"]
EMBEDDERS = ["openai:text-embedding-3-small", "ollama:nomic-embed-text", "openai-compatible:e"]
QUESTION = [HumanMessage("What is the late fee?")]

every_chat = pytest.mark.parametrize("name", CHATS)
every_embedder = pytest.mark.parametrize("name", EMBEDDERS)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        prefixes = ("RAG_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "LANGSMITH_", "LANGCHAIN_")
        if name.startswith(prefixes) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ProviderServer() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, recorded and not taken."""
    waits = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=waits.append, time=time.time))
    return waits


def settings_for(server, key=KEY, **overrides):
    addresses = {"llm_base_url": server.url, "embedding_base_url": server.url}
    keys = {"llm_api_key": key, "embedding_api_key": key}
    return Settings(**addresses | keys | {"hosted_retries": 0} | overrides)


def ask(name, server, config=None, **overrides):
    return "".join(
        stream_text(load_chat(name, settings_for(server, **overrides)), QUESTION, config)
    )


def vectors(name, server, texts=("late fee",), **overrides):
    return load_embeddings(name, settings_for(server, **overrides)).embed(texts)


every_call = pytest.mark.parametrize(
    ("call", "name"), [*((ask, name) for name in CHATS), *((vectors, name) for name in EMBEDDERS)]
)


class Recorder(BaseCallbackHandler):
    def __init__(self):
        self.tokens, self.seen = [], []

    def on_llm_new_token(self, token, **_):
        self.tokens.append(token)

    def on_chat_model_start(self, *args, **kwargs):
        self.seen.append(repr((args, kwargs)))

    on_llm_error = on_chat_model_start


def test_names():
    assert all(map(is_hosted, CHATS))
    assert not any(map(is_hosted, ["local", "local:a/b", "none", "openai", "C:\\m", "a/b"]))


def test_import_is_cheap():
    code = "import sys, rag.models.hosted; print(*sys.modules)"
    root = Path(__file__).parents[2]
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"langchain_core", "openai", "anthropic", "ollama", "httpx"} & set(modules)


@pytest.mark.parametrize(
    ("name", "overrides", "fix"),
    [
        ("opnai:gpt", {}, "one of openai, anthropic"),
        ("openai:", {}, "PROVIDER:MODEL"),
        ("openai:gpt", {"key": None}, "OPENAI_API_KEY or RAG_LLM_API_KEY"),
        ("anthropic:claude", {"key": None}, "ANTHROPIC_API_KEY"),
        ("openai:gpt", {"key": f"{KEY}\nx"}, "Copy the key again"),
        ("openai-compatible:m", {"llm_base_url": None}, "RAG_LLM_BASE_URL"),
        ("openai-compatible:m", {"llm_base_url": "not an address"}, "RAG_LLM_BASE_URL"),
    ],
)
def test_a_mistake_in_the_settings_names_its_fix(server, name, overrides, fix):
    with pytest.raises(SettingsError, match=fix) as caught:
        load_chat(name, settings_for(server, **overrides))
    assert KEY not in str(caught.value)


@every_chat
def test_chat_streams_invokes_and_binds_tools(server, name):
    model, recorder = load_chat(name, settings_for(server)), Recorder()
    pieces = list(stream_text(model, QUESTION, {"callbacks": [recorder]}))
    assert len(pieces) > 1
    assert "".join(pieces) == "".join(recorder.tokens) == server.reply
    assert asyncio.run(model.ainvoke(QUESTION)).text == server.reply
    tool = {"name": "count", "description": "Count documents", "parameters": {"type": "object"}}
    assert model.bind_tools([tool]).invoke(QUESTION).text == server.reply
    assert server.requests[-1].body["tools"]
    for request in server.requests:
        assert request.body["model"] == name.partition(":")[2]
        header = "x-api-key" if name.startswith("anthropic") else "authorization"
        assert request.headers[header].removeprefix("Bearer ") == KEY


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai:gpt-4.1", {"temperature": 0, "max_completion_tokens": 50}),
        ("openai:gpt-4-turbo", {"temperature": 0, "max_completion_tokens": 50}),
        ("openai:gpt-5.5", {"max_completion_tokens": 8242}),
        ("openai:o3", {"max_completion_tokens": 8242}),
        ("anthropic:claude-haiku-4-5", {"temperature": 0, "max_tokens": 50}),
        ("anthropic:claude-opus-4-7", {"max_tokens": 8242}),
        ("anthropic:claude-sonnet-5-5", {"max_tokens": 8242}),
        ("openai-compatible:codex-7b", {"temperature": 0, "max_tokens": 50}),
    ],
)
def test_sampling_suits_the_model(server, name, expected):
    ask(name, server, answer_tokens=50)
    body, names = server.requests[0].body, ("temperature", "max_tokens", "max_completion_tokens")
    assert {name: body[name] for name in names if name in body} == expected


def test_ollama_gets_its_window_and_may_not_truncate(server):
    ask("ollama:qwen3:4b", server, answer_tokens=50, hosted_context_tokens=16000)
    vectors("ollama:nomic-embed-text", server)
    chat, embedding = (request.body for request in server.requests)
    assert chat["options"] == {"num_ctx": 16000, "num_predict": 50, "temperature": 0}
    assert chat["think"] is chat["truncate"] is embedding["truncate"] is False


def test_the_usual_key_is_found_in_dotenv_and_the_setting_beats_it(server):
    Path(".env").write_text("OPENAI_API_KEY=from-the-file\n")
    ask("openai:gpt-4.1", server, key=None)
    ask("openai:gpt-4.1", server)
    sent = [request.headers["authorization"] for request in server.requests]
    assert sent == ["Bearer from-the-file", f"Bearer {KEY}"]


def test_a_compatible_server_gets_nothing_meant_for_openai(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    model = load_chat("openai-compatible:m", settings_for(server, key=None))
    model.invoke(QUESTION)
    asyncio.run(model.ainvoke(QUESTION))
    vectors("openai-compatible:e", server, key=None)
    assert "private" not in repr(server.requests)
    assert not any("authorization" in request.headers for request in server.requests)


@every_call
def test_a_redirect_is_not_followed(server, call, name):
    server.fail(307, headers={"Location": f"{server.url}/elsewhere"})
    with pytest.raises(ModelError, match="BASE_URL"):
        call(name, server)
    assert len(server.requests) == 1


@every_call
def test_each_failure_has_its_message(server, call, name):
    for status, said, expected in [
        (401, "Incorrect API key", "refused the key. Check RAG_.*_API_KEY"),
        (429, "Slow down", "rate limit"),
        (400, "This model's maximum context length is 8192 tokens", "too long"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "too long"),
        (400, "the input length exceeds the context length", "too long"),
        (404, "model not found", "was not found"),
        (400, "Bad parameter", "refused the request. The server said: Bad parameter$"),
        (500, "Oops", "server error"),
        (529, "Overloaded", "server error"),
    ]:
        server.fail(status, said)
        with pytest.raises(ModelError, match=expected):
            call(name, server)
    server.fail(body="<html>Welcome</html>")
    with pytest.raises(ModelError, match="expected reply"):
        call(name, server)
    server.fail(delay=5)
    with pytest.raises(ModelError, match="RAG_HOSTED_TIMEOUT"):
        call(name, server, hosted_timeout=0.05)


@every_call
def test_an_unreachable_server_is_retried_and_then_named(call, name, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # Bound, so that nobody else can be listening there.
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"Cannot reach {name} at {url}"):
            call(name, SimpleNamespace(url=url), hosted_retries=2)
    assert len(waits) == 2


@every_chat
@pytest.mark.parametrize(
    ("ending", "expected"),
    [*((ending, "cut short") for ending in ("drop", "stop", "torn")), ("error", "server error")],
)
def test_an_unfinished_stream_is_an_error_and_is_not_repeated(server, name, ending, expected):
    server.fail(ending=ending)
    with pytest.raises(ModelError, match=expected):
        ask(name, server, hosted_retries=2)
    assert len(server.requests) == 1


@every_chat
def test_a_stalled_stream_times_out(server, name):
    server.fail(ending="stall")
    with pytest.raises(ModelError, match="timed out"):
        ask(name, server, hosted_timeout=0.1)


@every_chat
def test_closing_the_iterator_hangs_up(server, name, request):
    gc.disable()  # The connection must not wait for the collector.
    request.addfinalizer(gc.enable)
    server.fail(ending="stall")
    model = load_chat(name, settings_for(server))
    pieces = stream_text(model, QUESTION, None)
    next(pieces)
    pieces.close()
    assert server.hung_up.wait(2)


@every_chat
def test_reaching_the_limit_is_an_error_only_without_any_answer(server, name):
    server.limited = True
    assert ask(name, server) == server.reply
    server.reply = ""
    with pytest.raises(ModelError, match="RAG_ANSWER_TOKENS"):
        ask(name, server)


@every_call
def test_retries_honour_retry_after(server, call, name, waits):
    server.fail(429, headers={"Retry-After": "7"})
    server.fail(503, headers={"Retry-After": formatdate(time.time() + 40, usegmt=True)})
    call(name, server, hosted_retries=2)
    assert waits[0] == 7
    assert 20 < waits[1] <= 40


@every_call
@pytest.mark.parametrize(
    ("status", "headers", "requests"), [(500, {}, 3), (401, {}, 1), (429, {"Retry-After": 999}, 1)]
)
def test_retries_are_bounded(server, call, name, waits, status, headers, requests):
    server.fail(status, headers=headers, times=9)
    with pytest.raises(ModelError):
        call(name, server, hosted_retries=2)
    assert len(server.requests) == requests


@every_chat
@pytest.mark.parametrize("fault", [{"status": 401}, {"status": 500}, {"ending": "error"}])
def test_an_echoed_key_appears_nowhere(server, name, fault, caplog):
    caplog.set_level(logging.DEBUG)
    server.fail(message=f"Your key {KEY} is wrong", **fault)
    model, recorder = load_chat(name, settings_for(server)), Recorder()
    with pytest.raises(ModelError) as caught:
        list(stream_text(model, QUESTION, {"callbacks": [recorder]}))
    assert caught.value.__context__ is caught.value.__cause__ is None
    assert KEY not in repr([caught.value, model, recorder.seen, caplog.text])


@every_embedder
def test_an_embedder_hides_an_echoed_key(server, name):
    server.fail(400, f"Your key {KEY} is wrong")
    with pytest.raises(ModelError) as caught:
        vectors(name, server)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_users_own_hosted_model_is_translated_too(server):
    from langchain_openai import ChatOpenAI

    server.fail(400, f"Your key {KEY} is wrong")
    with pytest.raises(ModelError, match=r"^The chat model refused.*\[key\]"):
        list(stream_text(ChatOpenAI(base_url=server.url, api_key=KEY), QUESTION, None))


@pytest.mark.parametrize("error", [LibraryError("mine"), ValueError("a bug"), TimeoutError()])
def test_other_models_stream_and_their_errors_pass_unchanged(error):
    def replies():
        yield "Five euros."
        raise error

    model = GenericFakeChatModel(messages=replies())
    assert "".join(stream_text(model, QUESTION, None)) == "Five euros."
    with pytest.raises(type(error)) as caught:
        list(stream_text(model, QUESTION, None))
    assert caught.value is error


@every_embedder
def test_embeddings_keep_their_order_across_batches(server, name):
    texts = ["", *(f"text number {number}" for number in range(70))]
    result = vectors(name, server, texts)
    assert (result.dtype, result.shape) == (np.float32, (71, DIMENSIONS))
    np.testing.assert_allclose(result, [embed(text) for text in texts], rtol=1e-6)
    assert [text for r in server.requests for text in r.body["input"]] == [" ", *texts[1:]]
    assert len(vectors(name, server, [])) == 0


@pytest.mark.parametrize(
    ("texts", "sizes"), [(["a"] * 2049, [2048, 1]), (["é" * 4000] * 40, [37, 3])]
)
def test_openai_batches_stay_within_its_limits(server, texts, sizes):
    vectors("openai:text-embedding-3-small", server, texts)
    assert [len(request.body["input"]) for request in server.requests] == sizes


def test_anthropic_has_no_embedder(server):
    with pytest.raises(SettingsError, match="Anthropic has no embedding model"):
        load_embeddings("anthropic:any", settings_for(server))
