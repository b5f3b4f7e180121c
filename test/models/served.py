"""Runs a program's server, and asks it as any client might."""

import json
import socket
import time
from collections.abc import Callable
from http.client import HTTPResponse
from pathlib import Path

import openai

from bench.server import Server, serving
from programs import WEFT

JSON = {"Content-Type": "application/json"}


def serve(model, *flags, engine="interpret", build=(), **options):
    return serving([WEFT, engine, model, *build, "--", "serve", "--threads=1", *flags], **options)


def serve_source(folder: Path, source: str, *flags, **options):
    (folder / "model.weft").write_text(source)
    return serve(folder / "model.weft", *flags, **options)


def client_of(server: Server, key: str = "none") -> openai.OpenAI:
    return openai.OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key=key, max_retries=0)


def fetch(server: Server, path: str, body=None, headers=(), method=None):
    """The response, with all of its body as `content`."""
    connection = server.connect()
    connection.request(method or ("GET" if body is None else "POST"), path, body, dict(headers))
    response = connection.getresponse()
    response.content = response.read()
    connection.close()
    return response


def refused(server: Server, path: str, body) -> tuple[int, str]:
    status, answer = server.post(path, body)
    return status, json.loads(answer)["error"]["message"]


def open_raw(server: Server, sent: bytes = b"") -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(sent)
    return connection


def response_on(connection: socket.socket) -> HTTPResponse:
    response = HTTPResponse(connection)
    response.begin()
    return response


def eventually(holds: Callable[[], object]) -> None:
    """The limit only turns a hang into a failure."""
    end = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < end
        time.sleep(0.002)
