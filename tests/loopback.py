"""A scriptable System One, OpenAI and Anthropic server on 127.0.0.1, for tests and benchmarks.

with Loopback(Send(429, headers={"Retry-After": "0"})) as server:
    ...  # use server.url: the first request gets the 429, and later ones a normal answer
    assert len(server.requests) == 2
"""

import json
import math
import random
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pytest_patchverdict.providers._systemone import made_up_reply

_ENDPOINTS = r".*/v1/(systemone|messages)|.*/v1(beta/openai)?/chat/completions"


@dataclass
class Request:
    number: int  # from 0
    path: str
    headers: dict  # names in lower case
    body: bytes
    arrived: float  # by time.monotonic()
    answered: float | None = None

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Send:
    """What to do with one request."""

    status: int = 200
    body: object = None  # bytes, or a value to send as JSON; None is the usual body for the status
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    fault: str | None = None  # stall, reset, cut, drip_headers, drip_body or endless
    reason: str = "Loopback"


def answer(request, *, model=None, usage=None, **nouls):
    """A well-formed reply to the request, with the given nouls and the rest made up."""
    if request.json.get("logprobs"):
        reply = _made_up_completion(request)
    elif "messages" in request.json:
        stated = filled(schema_in(request), random.Random(request.body)) | nouls
        reply = written(request, json.dumps(stated))
    else:
        reply = made_up_reply(request.body)
        for name, p in nouls.items():
            reply["answers"][name] = {"type": "noul", "noul": p}
    if model is not None:
        reply["model"] = model
    if usage is not None:
        reply["usage"] = usage
    return reply


def written(request, text, **fields):
    """A reply with this text, in OpenAI's or Anthropic's format as the request's path has it."""
    tokens = len(request.body) // 4, len(text) // 4
    if request.path.endswith("/messages"):
        reply = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": tokens[0], "output_tokens": tokens[1]},
        }
    else:
        message = {"role": "assistant", "content": text}
        usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
        reply = {
            "object": "chat.completion",
            "created": 0,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": usage | {"total_tokens": sum(tokens)},
        }
    return {"id": f"reply_{request.number}", "model": request.json["model"], **reply, **fields}


def schema_in(request):
    """The schema with which the prompt ends, or an empty one for a prompt with none."""
    last_line = request.json["messages"][-1]["content"].rpartition("\n")[2]
    return json.loads(last_line) if last_line.startswith('{"type"') else {"properties": {}}


def filled(schema, dice):
    if "properties" not in schema:
        return dice.randint(1, 99) / 100
    return {name: filled(part, dice) for name, part in schema["properties"].items()}


def completion(probabilities, model="chat-model"):
    """A chat reply whose first token has these probabilities."""
    top = [{"token": token, "logprob": math.log(p)} for token, p in probabilities.items()]
    choice = {"index": 0, "logprobs": {"content": [{**top[0], "top_logprobs": top}]}}
    usage = {"prompt_tokens": 100, "completion_tokens": 1}
    return {"model": model, "choices": [{**choice, "finish_reason": "length"}], "usage": usage}


def _made_up_completion(request):
    dice = random.Random(request.body)
    tokens = ["Yes", "No", "A", "B", "C", "D", "E"]
    reply = completion({token: dice.uniform(0.04, 0.14) for token in tokens}, request.json["model"])
    return reply | {"usage": {"prompt_tokens": len(request.body) // 4, "completion_tokens": 1}}


class Loopback:
    """Each request takes the script's next step, and `default` once the script has run out.

    A step is a Send, a status, a JSON body, or a function from the Request to one of those.
    `script` and `default` may be changed while the server runs.
    """

    def __init__(self, *script, default=200, delay=0.0):
        self.script = list(script)
        self.default = default
        self.delay = delay
        self.requests = []
        self.most_at_once = 0
        self.closing = threading.Event()
        self._open = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def wait_for(self, count, timeout=60):
        """Block until this many requests have arrived."""
        give_up = time.monotonic() + timeout
        while len(self.requests) < count:
            assert time.monotonic() < give_up, f"only {len(self.requests)} requests arrived"
            time.sleep(0.005)

    def begin(self, path, headers, body):
        with self._lock:
            request = Request(len(self.requests), path, headers, body, time.monotonic())
            self.requests.append(request)
            self._open += 1
            self.most_at_once = max(self.most_at_once, self._open)
            step = self.script.pop(0) if self.script else self.default
        if not re.fullmatch(_ENDPOINTS, path) or path.count("/v1") > 1:
            step = 404
        if callable(step):
            step = step(request)
        if not isinstance(step, Send):
            step = Send(step) if isinstance(step, int) else Send(body=step)
        return request, step

    def end(self, request):
        with self._lock:
            request.answered = time.monotonic()
            self._open -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client gave up, or was killed
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        loopback = self.server.loopback
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, send = loopback.begin(self.path, headers, body)
        loopback.closing.wait(None if send.fault == "stall" else send.delay + loopback.delay)
        loopback.end(request)
        head, content = _message(request, send)
        if send.fault:
            self.close_connection = True
            self._misbehave(send.fault, head, content)
        else:
            self.wfile.write(head + content)

    def _misbehave(self, fault, head, content):
        closing = self.server.loopback.closing
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault == "cut":
            self.wfile.write(head + content[: len(content) // 2])
        elif fault == "endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
            while not closing.is_set():
                self.wfile.write(b" " * 65536)
        elif fault.startswith("drip"):
            self.wfile.write(head if fault == "drip_body" else b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not closing.wait(0.2):
                self.wfile.write(b" ")


def _message(request, send):
    body = send.body
    if body is None:
        body = answer(request) if send.status == 200 else {"detail": f"scripted {send.status}"}
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {
        "Content-Type": "application/json",
        "Content-Length": 100_000 if send.fault == "drip_body" else len(content),
        "x-typesafe-request-id": f"req_{request.number}",
        **send.headers,
    }
    lines = [f"HTTP/1.1 {send.status} {send.reason}", *(f"{k}: {v}" for k, v in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode(), content
