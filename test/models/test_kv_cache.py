"""A text read in parts, through the KV cache, gives what it gives when it is read whole."""

import json
import random
from pathlib import Path

import pytest
import torch

import stand_in
from agreement import assert_all_agree, assert_differ
from programs import WEFT, as_lines, call, run
from stand_in import total
from tiers import quick_if, slow

SOURCE = Path(__file__).with_name("cached.weft")
FORMS = ["grouped", "relative", "window", "added"]
# What each of three sequences reads in each call. One may decode while another reads a prompt.
CALLS = [[1, 63, 130], [1, 1, 1], [5, 1, 0], [1, 1, 1], [60, 1, 1]]


def command(verb, *flags):
    return [WEFT, verb, SOURCE, *flags, "--"]


def texts():
    draw = random.Random(0)
    return [[[draw.randrange(11) for _ in range(count)] for count in counts] for counts in CALLS]


def read_in_parts(verb, *flags):
    examples = [{"tokens": tokens} for parts in texts() for tokens in parts]
    results = call(
        command(verb, *flags), examples, "read", "--seed=1", "--batch=3", "--carry-memory"
    )
    return [{"y": torch.cat([result["y"] for result in results[row::3]])} for row in range(3)]


def read_whole(*flags):
    examples = [{"tokens": [t for parts in texts() for t in parts[row]]} for row in range(3)]
    return call(command("interpret", *flags), examples, "read", "--seed=1")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("verb", ["interpret", "run"])
def test_parts_agree_with_the_whole(verb, form):
    assert_all_agree(read_in_parts(verb, f"-Dform={form}"), read_whole(f"-Dform={form}"))


@pytest.mark.parametrize(("kind", "tolerance"), [("f16", 2e-3), slow("bf16", 2e-2)])
def test_a_cache_in_16_bits_rounds_as_the_interpreter_does(kind, tolerance):
    found = read_in_parts("run", f"--kv-cache={kind}")
    assert_all_agree(found, read_in_parts("interpret", f"--kv-cache={kind}"), tolerance / 10)
    assert_all_agree(found, read_whole(), tolerance)
    with pytest.raises(AssertionError, match="is off by"):
        assert_all_agree(found, read_whole(), tolerance / 100)


def test_scores_may_sum_over_a_dimension_of_the_result():
    flags = ["-Dform=summed", "-Dgroup=40"]
    assert_all_agree(read_in_parts("run", *flags), read_whole(*flags))


def test_a_limit_drops_the_oldest_rows():
    flags = ["-Dform=relative", "-Dkept=9"]
    found = read_in_parts("run", *flags)
    assert_all_agree(found, read_in_parts("interpret", *flags))
    assert_differ(found, read_whole("-Dform=relative"))


def test_no_bit_depends_on_the_batch_or_the_threads():
    def outputs(rows, threads):
        lines = as_lines({"tokens": parts[row]} for parts in texts() for row in rows)
        flags = ["--seed=1", f"--batch={len(rows)}", f"--threads={threads}", "--carry-memory"]
        return run(
            *command("run", "-Dform=grouped"), "call", "read", *flags, input=lines
        ).splitlines()

    together = outputs(range(3), 3)
    for row in range(3):
        assert outputs([row], 1) == together[row::3]


def test_a_decode_step_copies_no_row_of_the_cache():
    def bytes_moved(past):
        flags = ["--size=seq=1", f"--size=past={past}", "--batch=3", "--profile", "--json"]
        report = json.loads(run(*command("run", "-Dform=grouped"), "bench", "read", *flags))
        return {each["origin"]: each["mb"] for each in report["profile"]}

    few, many = bytes_moved(64), bytes_moved(6400)
    assert [
        origin for origin in few if many[origin] > few[origin] and ".decode:" not in origin
    ] == []
    assert any(".decode:" in origin for origin in few)


@stand_in.needs_stand_in
@pytest.mark.parametrize("form", [quick_if(form == "grouped", form) for form in FORMS])
def test_cuda_agrees_with_the_whole(form):
    flags = ["--target=cuda", "--precision=f32", "--kv-cache=f16"]
    with stand_in.running():
        found = read_in_parts("run", f"-Dform={form}", *flags)
    assert_all_agree(found, read_whole(f"-Dform={form}"), 2e-3)


@stand_in.needs_stand_in
def test_decode_steps_replay_a_graph():
    flags = ["--size=seq=3", "--batch=2", "--warmup=0", "--repeat=1", "--json"]
    with stand_in.running() as reports:
        program = command(
            "run", "--target=cuda", "--precision=f32", "--kv-cache=f16", "-Dform=grouped"
        )
        report = json.loads(run(*program, "bench", "generate", *flags))
    steps = report["mean_tokens"] / 2
    assert steps > 30
    # A graph is recorded again whenever a buffer has grown by half.
    assert total(reports, "graph_replays") >= steps - 10
