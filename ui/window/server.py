"""Serves the window on this computer alone."""

import threading
from collections.abc import Callable
from contextlib import suppress

import gradio as gr
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag.chain import Chain
from rag.errors import SettingsError
from ui.window.page import STYLE, build_page
from ui.window.standby import Standby

HOST = "127.0.0.1"
# Gradio's own code needs inline scripts. What matters is that nothing loads from elsewhere.
CONTENT_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "form-action 'self'; frame-ancestors 'none'"
)


class SameOriginOnly:
    """Refuses requests that another site's page makes, and sends the content policy."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        own = f"http://{headers.get('host')}"
        if headers.get("origin", own) != own:
            return await PlainTextResponse("Forbidden origin", 403)(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_POLICY
            await send(message)

        return await self._app(scope, receive, send_with_policy)


def serve(
    chain: Chain, port: int | None, open_browser: bool, announce: Callable[[str], None]
) -> None:
    """Runs until interrupted."""
    page = build_page(Standby(chain))
    guards = [
        Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
        Middleware(SameOriginOnly),
    ]
    try:
        _, url, _ = page.launch(
            server_name=HOST,
            server_port=port,
            share=False,
            inbrowser=open_browser,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=[],
            max_file_size=1,  # the page takes no uploads
            theme=gr.themes.Soft(primary_hue="teal", font=["system-ui", "sans-serif"]),
            css=STYLE,
            app_kwargs={"middleware": guards},
        )
    except OSError:
        raise SettingsError(f"Port {port or 7860} is in use. Choose another with --port.") from None
    announce(url)
    with suppress(KeyboardInterrupt):
        while not threading.Event().wait(1):  # Windows interrupts no endless wait
            pass
    page.close(verbose=False)
