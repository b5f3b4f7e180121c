"""Continuous batching: an answer is the same whatever else is served, and pages are freed."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import save_file

import stand_in
from bench.soak import besiege, conversations
from foreign import logits_of
from named import byte_tokenizer, command
from programs import ROOT, run
from served import eventually, fetch, open_raw, response_on, serve, serve_source

COMPLETE = "/v1/completions"
CHUNK = 128
LONG = [3 + at * 7 % 290 for at in range(7 * CHUNK + 9)]
ENDLESS = {
    "prompt": [LONG[: 2 * CHUNK]] * 64,
    "max_tokens": 1700,
    "ignore_eos": True,
    "stream": True,
}

# Its logits read all that the KV cache has.
MODEL = """
use nn (normal)
use generation (choose, ends, prompts)
dim vocab = 300, width = 8, seq
dim past = memory(%(limit)s), key = past ++ seq
param embedding: [vocab, width] ~ normal(1)
memory rows: [past, width]
task generate {
  tokens, end = prompts(seq, vocab)
  x = embedding[vocab: tokens]
  x = %(row)s
  remember(rows, x)
  seen = sum(join(key, rows, x), key)
  piece = choose(%(scale)s * dot(sin(seen), embedding, width), vocab, greedy: true)
  predict text: piece
  again tokens: piece
  until ends(piece, end)
  carry memory
}
"""


def compiled(llama, *flags, build=(), **options):
    return serve(llama[0], *flags, engine="run", build=["--only=generate", *build], **options)


@pytest.fixture(scope="module")
def server(llama):
    with compiled(llama, "--batch=5") as running:
        yield running


def continued(server, tokens, **more):
    body = {"prompt": tokens, "max_tokens": 3, "logprobs": 0, "ignore_eos": True} | more
    answer = server.ask(COMPLETE, body)
    return answer["choices"], answer["usage"]["prompt_tokens_details"]["cached_tokens"]


def test_answers_among_hang_ups_and_bad_requests_are_those_of_an_idle_server(server):
    bodies = conversations((ROOT / "LICENSE").read_text()[:9000], 24)
    for body in bodies:
        body["messages"][0]["content"] = body["messages"][0]["content"][:900]
    counts = besiege(server, bodies, clients=12, seconds=1)
    assert counts["wrong"] == 0
    assert counts["right"] >= 12
    assert server.metric("weft_cached_tokens_total") > 0


@pytest.mark.parametrize("length", [CHUNK, CHUNK + 1, 3 * CHUNK + 50])
def test_a_prompt_in_chunks_gives_the_scores_of_transformers(length, llama, server):
    [choice], _ = continued(server, LONG[:length])
    expected = logits_of(llama[1], LONG[:length])[-1].log_softmax(0).max().item()
    assert choice["logprobs"]["token_logprobs"][0] == pytest.approx(expected, abs=1e-4)


def check_sharing(sharing, forgetful, lengths):
    longest = 0
    for length in lengths:
        choices, cached = continued(sharing, LONG[:length])
        assert (choices, 0) == continued(forgetful, LONG[:length])
        assert cached == min(longest, length - 1) // CHUNK * CHUNK
        longest = max(longest, length)


def test_a_prompt_that_grows_reads_only_its_new_chunks(llama):
    with compiled(llama) as sharing, compiled(llama, "--prefix-cache=0") as forgetful:
        check_sharing(sharing, forgetful, [*range(100, len(LONG), 100), 300, 2 * CHUNK, len(LONG)])
        # Shared pages stay where the rest has to move.
        long = {"tokens": LONG, "max_tokens": 1100}
        assert continued(sharing, **long)[0] == continued(forgetful, **long)[0]
        eventually(lambda: sharing.metric("weft_kv_cache_bytes") == 0)
        assert sharing.metric("weft_prefix_cache_bytes") > 0
        assert forgetful.metric("weft_prefix_cache_bytes") == 0


@pytest.mark.exhaustive
@stand_in.needs_stand_in
def test_a_gpu_shares_prefixes_too(llama):
    on_gpu = {"build": ["--target=cuda", "--precision=f32"]}
    with (
        stand_in.running(),
        compiled(llama, **on_gpu) as sharing,
        compiled(llama, "--prefix-cache=0", **on_gpu) as forgetful,
    ):
        check_sharing(sharing, forgetful, [CHUNK + 2, CHUNK + 5])
        prompts = [LONG[:3], LONG[: CHUNK + 1]]
        together = [choice["text"] for choice in continued(sharing, prompts)[0]]
        assert together == [continued(forgetful, prompt)[0][0]["text"] for prompt in prompts]


def test_running_texts_share_pages_with_no_cache(llama):
    with compiled(llama, "--prefix-cache=0") as server:
        choices, _ = continued(server, LONG, n=4)
        assert server.metric("weft_cached_tokens_total") == 3 * 7 * CHUNK
    assert len({json.dumps(choice["logprobs"]) for choice in choices}) == 1


def test_a_request_joins_a_running_batch_and_a_hang_up_frees_its_pages(server):
    for streams in [True, False]:
        with server.send(COMPLETE, ENDLESS | {"prompt": LONG[:9], "n": 4, "stream": streams}):
            eventually(lambda: server.metric("weft_kv_cache_bytes") > 0)
            assert continued(server, LONG[:5])[0]
        eventually(lambda: server.metric("weft_requests_in_flight") == 0)
        eventually(lambda: server.metric("weft_kv_cache_bytes") == 0)


def test_texts_that_nobody_waits_for_are_not_generated(server):
    before = server.metric("weft_generated_tokens_total")
    with server.send(COMPLETE, ENDLESS | {"n": 5}) as connection:
        connection.recv(1)
    eventually(
        lambda: server.metric("weft_texts_waiting") + server.metric("weft_texts_running") == 0
    )
    assert server.metric("weft_generated_tokens_total") - before < 5 * 64 * 1700 / 2


def test_sigterm_finishes_what_is_in_flight_and_no_prompt_is_logged(llama):
    with compiled(llama, stderr=subprocess.PIPE) as server, open_raw(server) as idle:
        body = ENDLESS | {"prompt": ["a secret"] * 16, "max_tokens": 600}
        with server.send(COMPLETE, body) as connection:
            response = response_on(connection)
            server.process.send_signal(signal.SIGTERM)
            events = response.read()
        assert idle.recv(1) == b""
        assert server.process.communicate(timeout=60) == ("", "")
    assert server.process.returncode == 0
    assert events.count(b'"finish_reason":"length"') == 16
    assert events.endswith(b"data: [DONE]\n\n")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    byte_tokenizer().backend_tokenizer.save(str(folder / "tokenizer.json"))
    table = torch.randn(300, 8, generator=torch.Generator().manual_seed(0))
    save_file({"embedding": table}, folder / "weights.safetensors")
    return f"--weights={folder}"


@pytest.mark.parametrize(
    ("row", "limit", "shares"),
    [
        ("x", 0, True),
        ('x * select(option("gain", 1, "Steers") > 4, 2.0, 1.0)', 0, False),
        ("x + mean(x, seq)", 0, False),
        ("x + random(seq, width)", 0, False),
        ("x", 200, False),
    ],
    ids=["causal", "option", "bidirectional", "random", "limited"],
)
def test_only_what_keeps_its_meaning_is_chunked_and_shared(row, limit, shares, weights, tmp_path):
    source = MODEL % {"row": row, "limit": limit, "scale": 1}
    prompt = json.dumps(LONG[: 2 * CHUNK + 5])
    with serve_source(tmp_path, source, weights) as server:
        for last in ["seed=0", "gain=5" if "gain" in row else "seed=1"]:
            flags = ["ids", "length=6", last]
            alone = command(
                tmp_path / "model.weft", "generate", weights, *(f"--{f}" for f in flags)
            )
            found = fetch(server, "/predict/generate?" + "&".join(flags), prompt).content.decode()
            assert found == run(*alone, input=prompt)
        assert (server.metric("weft_cached_tokens_total") > 0) == shares


def test_a_fault_in_one_text_spares_those_beside_it(weights, tmp_path):
    source = MODEL % {"row": "x", "limit": 0, "scale": 'sqrt(option("gain", 1.0, "Steers"))'}
    with serve_source(tmp_path, source, weights) as server, ThreadPoolExecutor(8) as pool:
        paths = [f"/predict/generate?length=200&gain={gain}" for gain in [1, -1] * 4]
        answers = list(pool.map(lambda path: server.post(path, "You may"), paths))
        assert answers[::2] == [server.post(paths[0], "You may")] * 4
    assert [status for status, _ in answers] == [200, 422] * 4
