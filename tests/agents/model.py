"""A scripted model on loopback, which streams in Anthropic's, OpenAI's and Google's formats.

A step of the script is the text to say, a Call, or a function from the request to one of those.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    name: str
    given: dict | str  # text for Codex's `exec`, which takes JavaScript
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.default = "Nothing more is scripted."
        self.requests = []  # each body, as text

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_step(self, request):
        step = self.script.pop(0) if self.script else self.default
        return step(request) if callable(step) else step


def _anthropic(step, request, name):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.given)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "content": []}
    ending = {"stop_reason": "tool_use" if isinstance(step, Call) else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(step, request, name):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content}
    else:
        item = {"name": step.name, "namespace": step.namespace, "call_id": f"call_{name}"}
        if isinstance(step.given, str):
            item |= {"type": "custom_tool_call", "input": step.given}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.given)}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    return [
        {"type": "response.created", "response": {"id": f"resp_{name}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{name}", "usage": usage}},
    ]


def _google(step, request, name):
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.name, "args": step.given}}
    else:
        part = {"text": step}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


_FORMATS = {"/v1/messages": _anthropic, "/v1/responses": _openai, ":streamGenerateContent": _google}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(426)  # so Codex gives up its WebSocket at once

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append(body)
        path = self.path.partition("?")[0]
        events = next((write for end, write in _FORMATS.items() if path.endswith(end)), None)
        if events is None:
            self._send(404)
            return
        request, name = json.loads(body), len(self.server.requests)
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in events(self.server.next_step(request), request, name)
        ]
        self._send(200, "".join(lines).encode())

    def _send(self, status, content=b""):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
