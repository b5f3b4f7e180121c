"""Training learns, and is reproducible whatever the engine, the threads or the interruptions."""

import json
import math
import signal
import statistics
import subprocess
import time

import pytest

from agreement import assert_agree
from cases import flatten
from programs import ROOT, read_losses, read_weights, write_lines
from tiers import slow

WIKITEXT = ROOT.parent / "shared/data/wikitext-2"


@pytest.fixture(scope="module")
def fields(odd, tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("fields") / "data.jsonl", flatten(odd.batches(6)))


def evaluate(program, weights, data):
    return json.loads(program.run("eval", "--weights", weights, "--data", data, "--json"))


def test_dropout_is_the_same_compiled_and_interpreted(odd_with_dropout, fields, tmp_path):
    flags = ["--steps", 6, "--batch", 3]
    compiled = odd_with_dropout.compiled.train(fields, tmp_path / "compiled", *flags)
    interpreted = odd_with_dropout.interpreted.train(fields, tmp_path / "interpreted", *flags)
    assert compiled == pytest.approx(interpreted, rel=1e-5)
    assert_agree(read_weights(tmp_path / "compiled"), read_weights(tmp_path / "interpreted"))


def test_dropout_follows_the_seed(odd, odd_with_dropout, fields, tmp_path):
    def first_loss(case, seed):
        out = tmp_path / f"{case.folder.name}-{seed}"
        return case.compiled.train(fields, out, "--steps", 1, "--batch", 3, "--seed", seed)[0]

    assert first_loss(odd, 1) == first_loss(odd, 2)
    assert first_loss(odd_with_dropout, 1) != pytest.approx(first_loss(odd_with_dropout, 2))


def test_dropout_is_off_outside_training(odd, odd_with_dropout, fields):
    losses = [evaluate(case.compiled, case.weights, fields) for case in [odd, odd_with_dropout]]
    assert losses[0] == pytest.approx(losses[1])


@pytest.mark.parametrize("size", ["odd_with_dropout", "wide"])
def test_training_does_not_depend_on_threads(request, size, text, tmp_path):
    program = request.getfixturevalue(size).compiled
    for threads in [1, 3]:
        program.train(text, tmp_path / str(threads), "--steps=6", "--batch=5", "--threads", threads)
    assert read_losses(tmp_path / "3") == pytest.approx(read_losses(tmp_path / "1"), rel=1e-5)
    assert_agree(read_weights(tmp_path / "3"), read_weights(tmp_path / "1"))


@pytest.mark.parametrize(
    "interruption", [slow(signal.SIGKILL), signal.SIGTERM], ids=["kill", "term"]
)
def test_resumed_run_gives_identical_weights(odd_with_dropout, text, interruption, tmp_path):
    program = odd_with_dropout.compiled
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    arguments = ["train", "--data", text, "--steps=500", "--save-every=70", "--out"]
    program.run(*arguments, whole)

    with subprocess.Popen([*program.command, *arguments, broken]) as process:
        while process.poll() is None and not (broken / "weights.safetensors").exists():
            time.sleep(0.001)
        process.send_signal(interruption)
    assert process.returncode != 0
    result = program.attempt(*arguments, broken)
    assert result.returncode == 0, result.stderr
    assert "resum" in result.stderr.lower(), "a run that started again would pass too"

    weights = [(out / "weights.safetensors").read_bytes() for out in [whole, broken]]
    assert weights[0] == weights[1]
    assert read_losses(broken) == read_losses(whole)


def test_pretraining_learns_more_than_frequencies(wide, text, tmp_path):
    wide.compiled.run("train", "--data", text, "--out", tmp_path, "--steps=600", "--batch=4")
    losses = read_losses(tmp_path)
    assert losses[0] == pytest.approx(math.log(wide.vocab), abs=0.2)
    assert statistics.mean(losses[-20:]) < losses[0] - 1
    scores = evaluate(wide.compiled, tmp_path, text)
    assert scores["loss"] < scores["unigram_entropy"]


@pytest.mark.exhaustive
@pytest.mark.skipif(not WIKITEXT.exists(), reason=f"there is no corpus at {WIKITEXT}")
def test_pretraining_lowers_the_loss_on_unseen_text(wide, tmp_path):
    out, held_out = tmp_path / "run", tmp_path / "held-out.txt"
    held_out.write_text((WIKITEXT / "test.txt").read_text()[:50_000])
    wide.compiled.run("train", "--data", WIKITEXT / "valid.txt", "--out", out, "--steps=150")
    assert evaluate(wide.compiled, out, held_out)["loss"] < math.log(wide.vocab) - 1
