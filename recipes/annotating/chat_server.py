"""A stand-in for a language model's server, on loopback."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, NamedTuple


class Request(NamedTuple):
    body: dict[str, Any]
    headers: dict[str, str]

    @property
    def text(self) -> str:
        return self.body["messages"][-1]["content"]


class Response(NamedTuple):
    body: object
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()


def completion(content: object, finish_reason: str = "stop", **message: str) -> Response:
    """Any content but a string is sent as JSON."""
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    return Response({"choices": [choice], "usage": {"prompt_tokens": 50, "completion_tokens": 5}})


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, respond: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.requests = respond, list[Request]()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


@contextmanager
def serving(respond: Callable[[Request], Response]) -> Iterator[ChatServer]:
    with ChatServer(respond) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, {name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        response = self.server.respond(request)
        content = json.dumps(response.body).encode()
        own = (("Content-Type", "application/json"), ("Content-Length", str(len(content))))
        with suppress(ConnectionError):  # the client may have been killed
            self.send_response(response.status)
            for name, value in own + response.headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass
