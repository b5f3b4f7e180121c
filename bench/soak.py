"""Many clients, some of them rude, for long enough to show a wrong answer or a leak."""

import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.engines.workloads import WIKITEXT, find_workload
from bench.figure import Figure, ratio
from bench.processes import BenchmarkError, Skipped
from bench.server import Server, serving
from bench.serving import server_command
from bench.turns import Settings

CHAT = "/v1/chat/completions"
CLIENTS, SECONDS = 64, 600
Body = dict[str, Any]


def conversations(text: str, count: int) -> list[Body]:
    """Some have long beginnings in common, and some draw with a seed."""
    draw = random.Random(0)

    def passage(letters: int) -> str:
        start = draw.randrange(len(text) - letters)
        return text[start : start + letters]

    systems = [passage(letters) for letters in (20, 20, 700, 1500)]
    return [
        {
            "messages": [
                {"role": "system", "content": draw.choice(systems)},
                {"role": "user", "content": passage(draw.choice([30, 100, 700]))},
            ],
            "max_tokens": draw.randint(1, 48),
            "logprobs": True,
            **draw.choice([{}, {"temperature": 0.8, "seed": seed}, {"top_k": 9, "seed": seed}]),
        }
        for seed in range(count)
    ]


def gist(answer: bytes) -> tuple[str, list[float]]:
    """The text and its log probabilities, whether or not they were streamed."""
    events = answer.removeprefix(b"data: ").split(b"\n\ndata: ")
    choices = [json.loads(event)["choices"][0] for event in events if event.startswith(b"{")]
    text = "".join((one.get("message") or one["delta"])["content"] for one in choices)
    return text, [token["logprob"] for one in choices for token in one["logprobs"]["content"]]


def misbehave(server: Server, body: Body, draw: random.Random) -> bool:
    """Returns whether the server did what it should."""
    if draw.random() < 0.5:
        with server.send(CHAT, body | {"stream": True, "max_tokens": 500}) as connection:
            time.sleep(draw.random())
            if draw.random() < 0.5:
                connection.recv(1)
        return True
    wrong, expected = draw.choice(
        [
            (body | {"temperature": -1}, 400),
            (body | {"logit_bias": {"1": 5}}, 400),
            ({"messages": [{"role": "user", "content": "x " * 200_000}]}, 413),
            ({"messages": []}, 400),
            ("no object", 400),
        ]
    )
    return server.post(CHAT, wrong)[0] == expected


def besiege(server: Server, bodies: list[Body], clients: int, seconds: float) -> Counter[str]:
    """Each answer must be, to the last bit, that which its request got from an idle server."""
    alone = [gist(server.post(CHAT, body)[1]) for body in bodies]
    end = time.monotonic() + seconds

    def be_client(seed: int) -> Counter[str]:
        draw, counts = random.Random(seed), Counter[str]()
        while not counts["right"] + counts["wrong"] or time.monotonic() < end:
            number = draw.randrange(len(bodies))
            if draw.random() < 0.25:
                counts["rude" if misbehave(server, bodies[number], draw) else "wrong"] += 1
                continue
            status, answer = server.post(CHAT, bodies[number] | {"stream": draw.random() < 0.5})
            counts["right" if status == 200 and gist(answer) == alone[number] else "wrong"] += 1
        return counts

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(be_client, range(clients)), Counter())


def soak(settings: Settings) -> Iterator[Figure]:
    if not WIKITEXT.exists():
        raise Skipped(f"there is no ../shared/data/{WIKITEXT.name}")
    command = server_command(find_workload("decode-8", settings.tiny), "generate", settings)
    bodies = conversations((WIKITEXT / "test.txt").read_text(), 128)
    with serving(command) as server, ThreadPoolExecutor() as pool:
        siege, mib = pool.submit(besiege, server, bodies, CLIENTS, SECONDS), []
        while not siege.done():
            mib.append(server.metric("process_resident_memory_bytes") / 2**20)
            time.sleep(1)
        counts = siege.result()
        if server.metric("weft_kv_cache_bytes") > 0:
            raise BenchmarkError("the idle server still has the KV cache of running texts")
    basis = f"{counts['right']:,} right, beside {counts['rude']:,} hang-ups and bad requests"
    name = f"{CLIENTS} clients for {SECONDS // 60} minutes:"
    yield Figure(f"{name} wrong answers", counts["wrong"], "", basis, most=0)
    fifth = SECONDS // 5
    early, late = statistics.median(mib[-4 * fifth : -3 * fifth]), statistics.median(mib[-fifth:])
    yield ratio(f"{name} memory in the last fifth over the second", late, early, "MiB", most=1.03)
