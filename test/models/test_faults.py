"""What becomes of a compiled program's run when its machine fails it."""

import json
import os
import random
import resource
import shlex
import time

import pytest

from processes import started, wait_until
from programs import WEFT, as_lines, attempt, run
from tiny_lm import random_examples

KILLS = 100
SAVE = ["config.json", "weights.safetensors", "metrics.jsonl"]


def steps_logged(out):
    metrics = out / "metrics.jsonl"
    return metrics.read_bytes().count(b"\n") if metrics.exists() else 0


def test_a_hundred_kills_change_no_bit(odd_with_dropout, tmp_path):
    case, draw, steps = odd_with_dropout, random.Random(0), 30
    data = tmp_path / "examples.jsonl"
    data.write_text(as_lines(example for batch in case.batches(7) for example in batch))
    command = [*case.compiled.command, "train", "--data", data, "--batch=3", f"--steps={steps}"]
    command += ["--save-every=1", "--threads=1", "--out"]
    run(*command, tmp_path / "unbroken")
    kills = saves_cut_short = runs = 0
    while kills < KILLS or saves_cut_short == 0:
        out = tmp_path / str(runs := runs + 1)
        while (due := steps_logged(out) + draw.randrange(4)) < steps:
            with started(*command, out) as process:
                wait_until(lambda out=out, due=due: steps_logged(out) >= due, process)
                time.sleep(draw.uniform(0, 0.004))
                process.kill()
                assert process.wait() <= 0, process.communicate()
            kills += process.returncode != 0
            saves_cut_short += any(out.glob("*.partial"))
        run(*command, out)
        for name in [*SAVE, f"state-{steps}.safetensors"]:
            assert (out / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes(), name


def in_small_disk(folder, script):
    """Runs a script with a file system of 1 MiB, which only it sees, as its folder."""
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = f"mount -t tmpfs -o size=1m none {folder}; cd {folder}; "
    if attempt(*command, mount).returncode != 0:
        pytest.skip("this user cannot mount a file system")
    return attempt(*command, mount + script)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tiny_lm, text, tmp_path):
    train = shlex.join(map(str, [tiny_lm, "train", "--data", text, "--out=run", "--steps=4000"]))
    whole = tmp_path / "whole"
    whole.mkdir()
    run("sh", "-c", train, cwd=whole)
    (disk := tmp_path / "disk").mkdir()
    result = in_small_disk(
        disk,
        f"""{train} --save-every=20 & until test -e run/weights.safetensors; do :; done
        until ! kill -0 $! 2>/dev/null; do cat /dev/zero >> filler 2>/dev/null || true; done
        wait $! || echo "status $?"
        cat /dev/zero >> filler 2>/dev/null || true
        {train} || echo "status $?"
        rm filler; {train}; cmp run/weights.safetensors {whole}/run/weights.safetensors""",
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("status 1") == 2
    assert "cannot write: No space left on device" in result.stderr
    assert "run: checkpoints need" in result.stderr


def test_a_read_only_disk_is_refused_before_training(tiny_lm, text, tmp_path):
    train = shlex.join(map(str, [tiny_lm, "train", "--data", text, "--out=run"]))
    result = in_small_disk(tmp_path, f"mkdir run; mount -o remount,ro {tmp_path}; {train}")
    assert result.returncode == 1
    assert "cannot write: Read-only file system" in result.stderr
    assert "step 1" not in result.stderr


def test_a_second_run_in_one_folder_is_refused(tiny_lm, text, tmp_path):
    command = [tiny_lm, "train", "--data", text, "--out", tmp_path, "--steps=100000000"]
    with started(*command, "--threads=1") as first:
        wait_until(lambda: steps_logged(tmp_path), first)
        second = attempt(*command)
    assert second.returncode == 1
    assert "another run is using this folder" in second.stderr


def test_output_into_head_ends_quietly(tiny_lm):
    command = f"{tiny_lm} call --seed=1 | head -n 1"
    result = attempt("sh", "-c", command, input=as_lines(random_examples([50] * 2000)))
    assert len(json.loads(result.stdout)["loss"]) == 50
    assert result.stderr == ""


def test_a_path_a_link_or_a_locale_changes_nothing(tiny_lm, text, tmp_path):
    link = tmp_path / "mes données" / "été 1.txt"
    link.parent.mkdir()
    link.symlink_to(text)
    run(tiny_lm, "train", "--data", text, "--out", tmp_path / "plain", "--steps=3")
    foreign = os.environ | {"LC_ALL": "de_DE.ISO-8859-1", "LANG": "tr_TR"}
    run(tiny_lm, "train", "--data", link, "--out", link.parent / "ü", "--steps=3", env=foreign)
    for name in SAVE:
        assert (link.parent / "ü" / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()


@pytest.fixture(scope="module")
def outer_product(tmp_path_factory):
    source = tmp_path_factory.mktemp("large") / "large.weft"
    source.write_text(
        """dim seq, column = 16400
        entry corners(rows: int[seq]) -> (picked: [seq]) {
          table = real((rows + 3 * column) % 1001)
          return table[seq: last(seq) - seq, column: last(column)]
        }"""
    )
    schedule = source.with_suffix(".schedule")
    schedule.write_text("schedule version 2\ncorners.table { store }")
    run(WEFT, "build", source, "--schedule", schedule, "-o", source.with_suffix(""))
    return source.with_suffix("")


def test_a_tensor_may_have_over_two_gibibytes(outer_product):
    rows = list(range(33000))
    picked = json.loads(run(outer_product, "call", input=json.dumps({"rows": rows})))["picked"]
    assert picked == [(row + 3 * 16399) % 1001 for row in reversed(rows)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [(33000, "2.0 GiB are needed"), (140000, "2296000000 elements, and the limit is")],
)
def test_one_too_large_is_refused_with_its_size(outer_product, rows, message):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    example = json.dumps({"rows": [0] * rows})
    result = attempt(outer_product, "call", "--threads=1", input=example, preexec_fn=limit)
    assert result.returncode == 1
    assert message in result.stderr
    assert "--batch" in result.stderr
