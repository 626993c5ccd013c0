import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from rag import Library, build_chain
from rag.models import hub
from tests.samples import LOCAL_LLM


@pytest.mark.full
def test_transformers_serve_works_as_an_openai_compatible_server(handbook, monkeypatch):
    model = str(hub.fetch(LOCAL_LLM.removeprefix("local:")).folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    program = Path(sys.executable).with_name("transformers")
    with subprocess.Popen(
        [program, "serve", model, "--host", "127.0.0.1", "--port", str(port)]
    ) as server:
        try:
            with httpx.Client(trust_env=False) as client:
                for _ in range(300):
                    assert server.poll() is None
                    try:
                        client.get(f"{url}/health")
                        break
                    except httpx.TransportError:
                        time.sleep(1)
            settings = {"llm_base_url": f"{url}/v1", "answer_tokens": 20, "hosted_timeout": 300}
            with Library(handbook.path, support_check=False, **settings) as library:
                chain = build_chain(library, f"openai-compatible:{model}", k=1)
                answer = chain.invoke("What is the late fee?")
        finally:
            server.terminate()
    assert "fee" in answer.text
    assert not answer.quoted
