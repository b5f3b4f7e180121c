"""What a server delivers to its clients, beside the same model called directly."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from bench.engines import environment
from bench.engines.contests import Contest
from bench.engines.files import made_once
from bench.engines.weft_side import folder_of
from bench.engines.workloads import WIKITEXT, Workload
from bench.figure import Figure, ratio
from bench.processes import BenchmarkError, Command, Skipped, run
from bench.server import Server, serving
from bench.turns import Settings, Side, Turn, take_turns
from bench.workshop import WEFT, read_lines


def served_weights(workload: Workload) -> Path:
    """The workload's checkpoint with its tokenizer, quantised as a user would."""
    if not (name := workload.model.hub):
        raise Skipped("the tiny models have no tokenizers")
    return made_once(
        folder_of(workload.model) / f"served-{workload.storage}",
        lambda path: run([WEFT, "quantize", name, f"--to={workload.storage}", "-o", path]),
    )


def server_command(workload: Workload, task: str, settings: Settings) -> Command:
    weights = served_weights(workload)
    program = weights.with_name(f"server-{workload.storage}")
    run([WEFT, "build", weights, f"--only={task}", "-o", program])
    return [program, "serve", "--weights", weights, f"--threads={settings.threads}"]


class StreamsSide(Side):
    """Counts the tokens that clients get while all of them are past their prompts."""

    fixed_steps = True

    def __init__(self, server: Server, workload: Workload) -> None:
        super().__init__()
        self.server, self.workload = server, workload

    def time_steps(self, steps: int) -> Turn:
        workload = self.workload
        options = {"stream": True, "ignore_eos": True, "max_tokens": workload.new_tokens + 16}
        bodies = [options | {"prompt": line["tokens"]} for line in read_lines(workload.examples)]
        times = self.server.time_events("/v1/completions", bodies[: workload.batch])
        start, end = max(own[0] for own in times), min(own[-1] for own in times)
        tokens = sum(start < moment <= end for own in times for moment in own)
        return Turn(1000 * (end - start) * workload.batch * workload.new_tokens / tokens, 0)


class EmbeddingsSide(Side):
    """The workload's texts, shared among so many clients that each keep a connection."""

    def __init__(self, server: Server, texts: list[str], clients: int, tokens: int) -> None:
        super().__init__()
        self.server = server
        self.bodies = [
            {"input": texts[client::clients], "encoding_format": "base64"}
            for client in range(clients)
        ]
        usages = [server.ask("/v1/embeddings", body)["usage"] for body in self.bodies]
        if (read := sum(usage["total_tokens"] for usage in usages)) != tokens:
            raise BenchmarkError(f"the texts have {read} tokens, not {tokens}")

    def time_steps(self, steps: int) -> Turn:
        def repeat(body: str) -> None:
            with closing(self.server.connect()) as connection:
                for _ in range(steps):
                    connection.request("POST", "/v1/embeddings", body)
                    if b'"embedding"' not in connection.getresponse().read():
                        raise BenchmarkError("a request for embeddings failed")

        start = time.perf_counter()
        with ThreadPoolExecutor(len(self.bodies)) as clients:
            list(clients.map(repeat, map(json.dumps, self.bodies)))
        return Turn(1000 * (time.perf_counter() - start) / steps, 0)


def texts_of(workload: Workload, weights: Path) -> list[str]:
    """The beginnings of paragraphs, with the workload's tokens each."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(weights / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(workload.length)
    lines = (WIKITEXT / "test.txt").read_text().splitlines()[:1000]
    cut = [(line, tokenizer.encode(line)) for line in lines]
    texts = [line[: own.offsets[-2][1]] for line, own in cut if len(own) == workload.length]
    return texts[: workload.batch]


def serve_streams(settings: Settings) -> Iterator[Figure]:
    contest = Contest("decode-8", settings)
    workload, direct = contest.workload, contest.program.side()
    peers = [peer for peer in workload.peers if peer.engine in settings.peers]
    with ExitStack() as stack:
        server = stack.enter_context(serving(server_command(workload, "generate", settings)))
        served, others = StreamsSide(server, workload), []
        for peer in peers:
            environment.install()
            contest.prepare(peer)
            others.append(contest.start(peer, stack))
        take_turns([served, direct, *others], settings)

    def rate(side: Side) -> float:
        return 1000 * workload.batch * workload.new_tokens / side.ms

    name = f"{workload.batch} streams of {workload.model.title} in {workload.storage}: speed over"
    yield ratio(f"{name} `decode-8`", rate(served), rate(direct), "tokens/s", least=0.9)
    if failure := next((side.failure for side in others if side.failure), None):
        raise BenchmarkError(f"llama.cpp: {failure}")
    if others:
        best = max(map(rate, others))
        yield ratio(f"{name} llama.cpp's batched decoding", rate(served), best, "tokens/s", least=2)


def serve_embeddings(settings: Settings) -> Iterator[Figure]:
    contest = Contest("embed", settings)
    workload, direct = contest.workload, contest.program.side()
    with serving(server_command(workload, "embed", settings)) as server:
        texts, tokens = (
            texts_of(workload, served_weights(workload)),
            workload.batch * workload.length,
        )
        sides = {clients: EmbeddingsSide(server, texts, clients, tokens) for clients in (1, 8)}
        take_turns([direct, *sides.values()], settings)
    for clients, side in sides.items():
        name = f"Requests of {workload.batch // clients} texts, {clients} at a time: speed over"
        yield ratio(f"{name} `embed`", direct.ms, side.ms, "ms", least=0.85)


def serve(settings: Settings) -> Iterator[Figure]:
    yield from serve_streams(settings)
    yield from serve_embeddings(settings)
