import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.samples import write_handbook

HOSTILE = (
    "The ferry leaves at 7:40 <script>window.hacked = 1</script> "
    "<img src='http://127.0.0.1:9/a' onerror='window.hacked = 1'> ![b](http://127.0.0.1:9/b) daily."
)
expect.set_options(timeout=240_000)


@contextmanager
def chat(folder, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "ui", "chat", "--no-browser", "--port", str(port), *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Chat at") for line in process.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    root = tmp_path_factory.mktemp("window")
    (write_handbook(root / "docs") / "ferry.txt").write_text(HOSTILE)
    with chat(root, "docs") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def ask(page, question):
    count = page.locator(".reply").count()
    page.get_by_placeholder("Ask a question").fill(question)
    page.keyboard.press("Enter")
    reply = page.locator(".reply").nth(count)
    expect(reply.locator(".label")).to_be_visible()
    expect(reply.locator(".draft")).to_have_count(0)
    return reply


def test_a_conversation_with_sources_and_nothing_from_elsewhere(browser, url):
    page, other = browser.new_page(), browser.new_page()
    finished = []
    page.on("requestfinished", lambda request: finished.append(request.url))
    page.goto(url)
    other.goto(url)
    expect(page.locator("#status")).to_contain_text("written by HuggingFaceTB/SmolLM2-135M")
    assert "Nothing leaves this computer" in page.locator("#status").inner_text()

    reply = ask(page, "What is the late fee?")
    assert "$75" in reply.locator(".answer").inner_text()
    assert "lease.pdf, page 2" in reply.locator(".source").first.inner_text()
    ask(page, "How much does the Heron Mini weigh?")
    assert "$349" in ask(page, "and its price?").inner_text()
    assert "do not answer" in ask(page, "Who won the World Cup in 1998?").inner_text()

    reply = ask(page, "When does the ferry leave?")
    assert "<script>" in reply.locator("blockquote").first.inner_text()
    assert reply.locator("img, script").count() == 0
    assert page.evaluate("window.hacked") is None
    assert [address for address in finished if not address.startswith((url, "blob:"))] == []
    assert other.locator(".reply").count() == 0


def test_other_hosts_and_origins_are_refused(url):
    with httpx.Client(trust_env=False) as client:
        assert "default-src 'self'" in client.get(url).headers["content-security-policy"]
        assert client.get(url, headers={"Host": "rebound.test"}).status_code == 400
        foreign = {"Origin": "http://localhost:1"}
        assert client.post(f"{url}/gradio_api/queue/join", headers=foreign).status_code == 403


def test_without_documents_the_chat_is_about_the_manual(browser, tmp_path):
    with chat(tmp_path, "--manual", "--library", "manual", "--llm", "none") as address:
        page = browser.new_page()
        page.goto(address)
        reply = ask(page, "Which command downloads the models ahead of time?")
        assert "rag models download" in reply.inner_text()
        page.close()
