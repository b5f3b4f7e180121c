"""Ranks and micro-batches train as one call on the whole batch does."""

import json
import os
import signal
from dataclasses import replace

import pytest

from processes import children_of, started, wait_until
from programs import EXAMPLES, WEFT, Program, attempt, run
from ranks import FLAGS, MPIRUN, assert_same_run
from toys import treebank


def on_ranks(program: Program, ranks: int) -> Program:
    return replace(program, command=[*MPIRUN, "-n", ranks, *program.command])


@pytest.fixture(scope="module")
def xlnet(odd_with_dropout):
    """It has a memory, dropout, and unequal numbers of targets."""
    return odd_with_dropout.compiled


@pytest.mark.parametrize(("ranks", "slices"), [(1, 2), (1, 9), (2, 1), (3, 1), (3, 2), (6, 1)])
def test_any_division_of_the_batch_gives_the_same_run(xlnet, alone, text, ranks, slices, tmp_path):
    program = on_ranks(xlnet, ranks) if ranks > 1 else xlnet
    program.train(text, tmp_path, *FLAGS, f"--accumulate={slices}")
    assert_same_run(tmp_path, alone)


def test_another_batch_does_not(xlnet, alone, text, tmp_path):
    xlnet.train(text, tmp_path, FLAGS[0], "--batch=4")
    with pytest.raises(AssertionError):
        assert_same_run(tmp_path, alone)


@pytest.mark.parametrize(
    ("victim", "cause", "resuming"),
    [(0, signal.SIGKILL, 3), (1, signal.SIGKILL, 1), (1, signal.SIGTERM, 2)],
)
def test_a_job_that_loses_a_rank_ends_and_resumes(xlnet, text, victim, cause, resuming, tmp_path):
    flags = ["--steps=60", "--batch=5", "--save-every=3" if cause == signal.SIGKILL else "--seed=0"]
    out, unbroken = tmp_path / "broken", tmp_path / "unbroken"
    xlnet.train(text, unbroken, *flags)
    command = ["train", "--weights", xlnet.weights, "--data", text, "--out", out, *flags]
    sign = out / ("weights.safetensors" if cause == signal.SIGKILL else "metrics.jsonl")
    with started(*on_ranks(xlnet, 2).command, *command) as job:
        wait_until(lambda: len(children_of(job)) == 2, job)
        rank = children_of(job)[victim]
        wait_until(lambda: sign.exists() and sign.stat().st_size, job)
        os.kill(rank, cause)
        _, messages = job.communicate(timeout=60)
    assert job.returncode != 0
    assert ("Stopped and saved" in messages) == (cause == signal.SIGTERM)
    resumed = on_ranks(xlnet, resuming).attempt(*command)
    assert resumed.stderr.count("resuming the run") == 1
    assert_same_run(out, unbroken, steps=60)


def test_ranks_with_other_data_are_refused(xlnet, text, tmp_path):
    other = tmp_path / "other.txt"
    other.write_text(text.read_text() + "one more line\n")
    command = ["-n", 1, *xlnet.command, "train", "--out", tmp_path / "run", *FLAGS, "--data"]
    result = attempt(*MPIRUN, *command, text, ":", *command, other)
    assert result.returncode != 0
    assert "rank 1: every rank needs the same data and tokenizer" in result.stderr


def test_only_the_leader_needs_the_runs_folder(xlnet, text, tmp_path):
    for steps in [4, 8]:
        flags = ["--batch=5", f"--steps={steps}"]
        xlnet.train(text, tmp_path / "alone", *flags)
        command = ["-n", 1, *xlnet.command, "train", "--weights", xlnet.weights, "--data", text]
        command += [*flags, "--out"]
        run(*MPIRUN, *command, tmp_path / "here", ":", *command, tmp_path / "there")
    assert not (tmp_path / "there").exists()
    assert_same_run(tmp_path / "here", tmp_path / "alone", steps=8)


def test_ranks_share_learned_sizes_short_batches_and_plateaus(tmp_path):
    source, data = tmp_path / "tagger.weft", tmp_path / "data.conllu"
    model = (EXAMPLES.parent / "test/runtime/Inputs/sentences.weft").read_text()
    recipe = "batch 4, epochs 9, keep highest accuracy, patience 1, plateaus 2"
    model = model.replace("batch 2, epochs 8", recipe, 1)
    model = model.replace("rate: 0.5", "rate: 0.5 ** (1 + plateaus)")
    # A parameter with fewer elements than there are ranks.
    model = model.replace("logits = scores", "logits = gain * scores") + "param gain: [] = 1\n"
    source.write_text(model)
    data.write_text(treebank())
    run(WEFT, "build", source, "--only=tag", "-o", tmp_path / "tagger")
    command = [tmp_path / "tagger", "train", "--data", data, "--valid", data, "--out"]
    run(*command, tmp_path / "alone")
    run(*MPIRUN, "-n", 3, *command, tmp_path / "ranks")
    last = json.loads((tmp_path / "ranks/metrics.jsonl").read_text().splitlines()[-1])
    assert last["plateaus"] == 2
    assert_same_run(tmp_path / "ranks", tmp_path / "alone", steps=last["step"])
