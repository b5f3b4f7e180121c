"""Who may ask a server, and what it does at its limits."""

import gzip
import json
import os
import random
import subprocess
from contextlib import ExitStack

import pytest

from named import command, refusal
from served import JSON, eventually, fetch, open_raw, response_on, serve

MODEL = """
dim side = 400000
entry twice(x: []) -> (y: []) { return 2 * x }
entry slow(x: []) -> (y: []) { return sum(sin(x * side), side) }
"""
HEAD = b"POST /call/twice HTTP/1.1\r\nHost: localhost\r\n"
ONE = '{"x": 1}'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("guards") / "model.weft"
    path.write_text(MODEL)
    return path


@pytest.fixture(scope="module")
def server(model):
    with serve(model, "--max-body=1", "--allow-host=Models.test") as running:
        yield running


def test_it_listens_on_loopback_alone(server):
    sockets = subprocess.run(
        ["ss", "-Hltn", f"sport = {server.port}"], capture_output=True, check=True
    )
    assert sockets.stdout.split()[3] == b"127.0.0.1:%d" % server.port


def test_another_address_needs_a_key_or_a_flag(model, server):
    assert "needs a key" in refusal(*command(model, "serve", "--host=0.0.0.0"))
    empty = os.environ | {"WEFT_API_KEY": " "}
    assert "needs a key" in refusal(*command(model, "serve", "--host=::"), env=empty)
    assert "an IP address" in refusal(*command(model, "serve", "--host=models.test"))
    assert "already in use" in refusal(*command(model, "serve", f"--port={server.port}"))


@pytest.mark.parametrize("source", ["file", "variable"])
def test_a_key_guards_all_but_the_page_and_health(source, model, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfopen-sesame\r\n")
    flags, environment = [f"--key-file={tmp_path}/key"], None
    if source == "variable":
        flags, environment = [], os.environ | {"WEFT_API_KEY": "open-sesame"}
    with serve(model, *flags, env=environment) as server:
        for wrong in ["", "open-sesame", "Bearer open", "Bearer open-sesameopen-sesame", "Bearer "]:
            assert fetch(server, "/call/twice", ONE, {"Authorization": wrong}).status == 401
        for path in ["/metrics", "/openapi.json", "/v1/models", "/absent"]:
            assert fetch(server, path).status == 401
        assert [fetch(server, path).status for path in ["/", "/page.js", "/health"]] == [200] * 3
        right = {"Authorization": "bearer open-sesame", "Host": "any.test"}
        assert fetch(server, "/call/twice", ONE, right).status == 200
        assert fetch(server, "/call/twice", ONE, right | {"Origin": "http://b.test"}).status == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Host": "localhost:2", "Origin": "http://localhost:2"}, 200),
        ({"Host": "[::1]:2"}, 200),
        ({"Host": "models.TEST"}, 200),
    ],
)
def test_a_page_from_elsewhere_cannot_use_it(server, headers, status):
    for response in [
        fetch(server, "/call/twice", ONE, headers),
        fetch(server, "/metrics", None, headers),
    ]:
        assert response.status == status
        assert "Access-Control-Allow-Origin" not in response.headers


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (HEAD + b"Content-Length: 1048577\r\n\r\n", 413),
        (HEAD + b"Transfer-Encoding: chunked\r\n\r\n100001\r\n", 413),
        (HEAD + b"X: " + b"x" * 20_000 + b"\r\n\r\n", 431),
        (HEAD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (HEAD + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (HEAD + b"Content-Encoding: gzip\r\nContent-Length: 9\r\n\r\n", 415),
        (b"GET /call/twice HTTP/1.1\r\n\r\n", 405),
        (b"GET /%zz HTTP/1.1\r\n\r\n", 400),
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
    ],
    ids=range(9),
)
def test_a_head_is_refused_without_waiting_for_its_body(server, sent, status):
    with open_raw(server, sent) as connection:
        response = response_on(connection)
        assert response.status == status
        assert set(json.load(response)["error"]) == {"message", "type", "param", "code"}


def test_a_client_that_sends_too_much_still_gets_its_refusal(server):
    assert fetch(server, "/call/twice", b" " * (5 << 20)).status == 413
    assert fetch(server, "/call/twice", gzip.compress(ONE.encode())).status == 400
    assert fetch(server, "/call/twice", "[" * 100_000, JSON).status == 400


def test_one_connection_takes_requests_in_every_form(server):
    whole = HEAD + b"Content-Length: 8\r\n\r\n" + ONE.encode()
    with open_raw(
        server, HEAD + b"Expect: 100-continue\r\nContent-Length: 8\r\n\r\n"
    ) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        chunked = (
            HEAD + b"Transfer-Encoding: chunked\r\n\r\n8\r\n" + ONE.encode() + b"\r\n0\r\n\r\n"
        )
        last = b"HEAD /health HTTP/1.0\r\n\r\n"
        connection.sendall(ONE.encode() + whole + chunked + last)
        received = connection.makefile("rb").read()
    assert (received.count(b" 200 OK"), received.count(b'{"y":2.0}')) == (4, 3)
    assert received.endswith(b"\r\n\r\n")


def test_damaged_requests_are_never_the_servers_fault(server):
    draw = random.Random(0)
    body = b'[{"x": 1.5e3}, {"x": -2}]'
    head = b"POST /call/twice?seed=1&carry-memory&batch=%32 HTTP/1.1\r\nHost: localhost\r\n"
    head += b"Content-Type: application/json\r\nConnection: close\r\n"
    for _ in range(1500):
        parts = [bytearray(head), bytearray(body)]
        part = draw.choice(parts)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(part) - 2)
            part[at : at + draw.randint(0, 2)] = draw.choice(
                [draw.randbytes(1), b"%ff", b"=", b"&"]
            )
        sent = parts[0] + b"Content-Length: %d\r\n\r\n" % len(parts[1]) + parts[1]
        with open_raw(server, sent) as connection:
            assert response_on(connection).status < 500, sent


def test_a_slow_client_is_dropped_and_one_too_many_is_refused(model):
    with serve(model, "--timeout=2", "--max-connections=3") as server, ExitStack() as stack:
        starts = [b"", HEAD, HEAD + b"Content-Length: 8\r\n\r\n{"]
        idle, *slow = (stack.enter_context(open_raw(server, sent)) for sent in starts)
        assert fetch(server, "/health").status == 503
        assert [response_on(connection).status for connection in slow] == [408, 408]
        assert idle.recv(1) == b""
        assert fetch(server, "/health").status == 200


def test_a_full_queue_refuses_at_once_and_a_hang_up_ends_a_job(model):
    with serve(model, "--batch=1", "--max-queue=1") as server:
        with ExitStack() as stack:
            for _ in range(2):
                stack.enter_context(server.send("/call/slow", [{"x": 1}] * 2048))
            eventually(lambda: server.metric("weft_requests_in_flight") == 2)
            response = fetch(server, "/call/twice", ONE)
            assert (response.status, response.headers["Retry-After"]) == (429, "1")
            assert fetch(server, "/health").status == 200
        eventually(lambda: server.metric("weft_requests_in_flight") == 0)
        assert server.metric('weft_requests_total{route="/call/slow",status="499"}') == 2
