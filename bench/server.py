"""Starts a program's server, and asks it with as little work as a client can."""

import json
import selectors
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from bench.processes import BenchmarkError, Command


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    port: int

    def connect(self) -> HTTPConnection:
        return HTTPConnection("127.0.0.1", self.port, timeout=600)

    def post(self, path: str, body: object) -> tuple[int, bytes]:
        connection = self.connect()
        try:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, path: str, body: object) -> Any:
        status, answer = self.post(path, body)
        if status != 200:
            raise BenchmarkError(f"{path} answered {status}: {answer.decode()}")
        return json.loads(answer)

    def metric(self, name: str) -> float:
        connection = self.connect()
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
        connection.close()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))

    def send(self, path: str, body: object) -> socket.socket:
        """Returns the connection, from which the answer is yet to be read."""
        text = json.dumps(body)
        connection = socket.create_connection(("127.0.0.1", self.port))
        head = f"POST {path} HTTP/1.1\r\nConnection: close\r\nContent-Length: {len(text)}"
        connection.sendall(f"{head}\r\n\r\n{text}".encode())
        return connection

    def time_events(self, path: str, bodies: Sequence[object]) -> list[list[float]]:
        """Streams all at once, and gives the time at which each one's events came."""
        times: list[list[float]] = [[] for _ in bodies]
        with selectors.DefaultSelector() as selector, ExitStack() as stack:
            for body, own in zip(bodies, times, strict=True):
                connection = stack.enter_context(self.send(path, body))
                selector.register(connection, selectors.EVENT_READ, (connection, own))
            while selector.get_map():
                for key, _ in selector.select():
                    connection, own = key.data
                    if not (received := connection.recv(1 << 16)):
                        selector.unregister(connection)
                    own += [time.perf_counter()] * received.count(b'"finish_reason":null')
        return times


@contextmanager
def serving(command: Command, **options: Any) -> Iterator[Server]:
    words = [*command, "--port=0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise BenchmarkError("the server did not start")
            yield Server(process, urlsplit(line.split()[-1]).port or 0)
        finally:
            process.terminate()
