"""A loopback server that speaks the OpenAI, Anthropic and Ollama protocols.

Use `server.url` as the base URL of any provider; OpenAI's paths work with or without `/v1`.
"""

import json
import re
import select
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIMENSIONS = 64


@dataclass
class Request:
    path: str
    headers: dict  # Names are in lower case.
    body: dict
    time: float = field(default_factory=time.monotonic)


@dataclass
class Fault:
    """What goes wrong with one request."""

    status: int = 200
    message: str = "Something went wrong."
    headers: dict = field(default_factory=dict)
    delay: float = 0  # Seconds before the response starts.
    ending: str = ""  # Halfway through a stream: "drop", "stop", "torn", "error" or "stall".
    body: str | None = None  # Sent in place of the protocol's body.


def embed(text):
    """A hashed bag of words, of unit length."""
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = sum(value * value for value in vector) ** 0.5
    return [value / length for value in vector]


class OpenAI:
    content_type = "text/event-stream"

    def error(self, message):
        return {"error": {"message": message, "type": "error", "param": None, "code": None}}

    def whole(self, model, text, limited):
        message = {"role": "assistant", "content": text}
        return self._choice(model, "chat.completion", limited, message=message)

    def events(self, model, pieces, limited):
        deltas = [{"role": "assistant", "content": ""}, *({"content": p} for p in pieces)]
        events = [self._choice(model, "chat.completion.chunk", None, delta=d) for d in deltas]
        return [*events, self._choice(model, "chat.completion.chunk", limited, delta={}), "[DONE]"]

    def frame(self, event):
        return f"data: {event if event == '[DONE]' else json.dumps(event)}\n\n"

    def _choice(self, model, kind, limited, **content):
        reason = {None: None, True: "length", False: "stop"}[limited]
        choices = [{"index": 0, "finish_reason": reason, **content}]
        return {"id": "chat-1", "object": kind, "created": 1, "model": model, "choices": choices}


class Anthropic:
    content_type = "text/event-stream"

    def error(self, message):
        return {"type": "error", "error": {"type": "api_error", "message": message}}

    def whole(self, model, text, limited):
        return {
            **{"id": "msg_1", "type": "message", "role": "assistant", "model": model},
            "content": [{"type": "text", "text": text}],
            "stop_reason": "max_tokens" if limited else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def events(self, model, pieces, limited):
        message = self.whole(model, "", limited)
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
        return [
            {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": message["content"][0]},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": len(pieces)}},
            {"type": "message_stop"},
        ]

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


class Ollama:
    content_type = "application/x-ndjson"

    def error(self, message):
        return {"error": message}

    def whole(self, model, text, limited):
        reason = "length" if limited else "stop"
        return self._piece(model, text) | {"done": True, "done_reason": reason}

    def events(self, model, pieces, limited):
        return [*(self._piece(model, piece) for piece in pieces), self.whole(model, "", limited)]

    def frame(self, event):
        return json.dumps(event) + "\n"

    def _piece(self, model, text):
        return {"model": model, "message": {"role": "assistant", "content": text}, "done": False}


PROTOCOLS = {
    **dict.fromkeys(["/chat/completions", "/v1/chat/completions"], OpenAI()),
    **dict.fromkeys(["/embeddings", "/v1/embeddings"], OpenAI()),
    **dict.fromkeys(["/api/chat", "/api/embed"], Ollama()),
    "/v1/messages": Anthropic(),
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        server.requests.append(Request(self.path, headers, body))
        fault = server.faults.pop(0) if server.faults else Fault()
        server.stopping.wait(fault.delay)
        try:
            self._respond(PROTOCOLS.get(self.path), body, fault)
        except ConnectionError:
            server.hung_up.set()

    def _respond(self, protocol, body, fault):
        if protocol is None:
            self._send(Fault(404, body="404 page not found"), None)
        elif fault.status != 200 or fault.body is not None:
            self._send(fault, protocol.error(fault.message))
        elif "embed" in self.path:
            self._send(fault, self._embeddings(body))
        elif body.get("stream", self.path == "/api/chat"):  # Only Ollama streams by default.
            self._stream(protocol, body["model"], fault)
        else:
            self._send(fault, protocol.whole(body["model"], self.server.reply, self.server.limited))

    def _embeddings(self, body):
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        vectors = [embed(text) for text in texts]
        if self.path == "/api/embed":
            return {"model": body["model"], "embeddings": vectors}
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        return {"object": "list", "model": body["model"], "data": data}

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, fault, payload):
        data = (json.dumps(payload) if fault.body is None else fault.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        self._start(fault.status, headers | fault.headers)
        self.wfile.write(data)

    def _stream(self, protocol, model, fault):
        events = protocol.events(
            model, re.findall(r"\s*\S+", self.server.reply), self.server.limited
        )
        frames = [protocol.frame(event) for event in events]
        if fault.ending:
            half = len(frames) // 2
            error = protocol.frame(protocol.error(fault.message))
            last = {"error": [error], "torn": [frames[half][:-9]]}.get(fault.ending, [])
            frames = frames[:half] + last
        self._start(200, {"Content-Type": protocol.content_type, "Transfer-Encoding": "chunked"})
        for data in map(str.encode, frames):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if fault.ending == "stall":
            if select.select([self.connection], [], [], 5)[0]:
                self.server.hung_up.set()
        elif fault.ending != "drop":
            self.wfile.write(b"0\r\n\r\n")


class ProviderServer(ThreadingHTTPServer):
    """Answers every chat with `reply`, and records each request in `requests`."""

    def __init__(self, reply="The late fee is five euros a day."):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply = reply
        self.limited = False  # Whether replies say that they stopped at the token limit.
        self.requests = []
        self.faults = []
        self.hung_up = threading.Event()  # Set when a client leaves before the end.
        self.stopping = threading.Event()

    def fail(self, status=200, message=Fault.message, *, times=1, **details):
        """Spoil the next `times` requests. The details are fields of `Fault`."""
        self.faults += [Fault(status, message, **details)] * times

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()
