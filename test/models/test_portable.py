"""One program holds code for several CPUs, and picks among them."""

import json
import shutil
from pathlib import Path

import pytest

from agreement import assert_agree, assert_all_agree
from programs import WEFT, attempt, call, read_losses, read_weights, run
from tiny_lm import SOURCE, random_examples

CPUS = ["avx512", "avx2", "sse4"]
EXAMPLES = random_examples([53, 1, 7, 19])

needs_qemu = pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")


def using(cpu: str) -> list[str]:
    return ["env", f"WEFT_CPU={cpu}"]


def describe_code(*command) -> dict:
    return json.loads(run(*command, "info", "--json"))["code"]


def runnable_cpus(program) -> list[str]:
    return CPUS[CPUS.index(describe_code(program)["chosen"]) :]


def assert_scores_are_right(*command) -> None:
    flags = ["--seed", 1, "--batch", len(EXAMPLES)]
    expected = call([WEFT, "interpret", SOURCE, "--"], EXAMPLES, *flags)
    assert_all_agree(call(command, EXAMPLES, *flags), expected)


def refusal(*command) -> tuple[int, str]:
    result = attempt(*command, "call", "--seed", 1, input=json.dumps(EXAMPLES[0]))
    return result.returncode, result.stderr


def test_it_says_what_it_holds_and_chooses_the_best(tiny_lm):
    best = "avx512" if "avx512bw" in Path("/proc/cpuinfo").read_text().split() else "avx2"
    code = {"target": "cpu", "precision": "f32", "cpus": CPUS, "chosen": best}
    assert describe_code(tiny_lm) == code
    assert f"code f32 for avx512, avx2, sse4; using {best}\n" in run(tiny_lm, "info")


def test_every_variant_agrees_with_the_interpreter(tiny_lm):
    for cpu in runnable_cpus(tiny_lm):
        assert describe_code(*using(cpu), tiny_lm)["chosen"] == cpu
        assert_scores_are_right(*using(cpu), tiny_lm)


def test_a_run_resumes_on_another_variant(tiny_lm, text, tmp_path):
    """They pack weights in panels of different widths, and a checkpoint holds none of those."""
    for out, cpus in {"same": ["avx2", "avx2"], "moved": ["avx2", "sse4"]}.items():
        for cpu, steps in zip(cpus, [3, 6], strict=True):
            flags = ["--data", text, "--out", tmp_path / out, "--steps", steps]
            run(*using(cpu), tiny_lm, "train", *flags)
    assert len(read_losses(tmp_path / "moved")) == 6
    assert_agree(read_weights(tmp_path / "moved"), read_weights(tmp_path / "same"))


def test_a_variant_that_it_lacks_is_refused(tiny_lm):
    message = "error: WEFT_CPU is 'neon', but this program was built for avx512, avx2, sse4\n"
    assert refusal(*using("neon"), tiny_lm) == (2, message)


@needs_qemu
@pytest.mark.parametrize(
    ("model", "cpu"),
    [("Penryn", "sse4"), ("SandyBridge", "sse4"), ("Haswell,-xsave", "sse4"), ("Haswell", "avx2")],
)
def test_it_runs_on_older_cpus(model, cpu, tiny_lm):
    emulator = ["qemu-x86_64", "-cpu", model]
    assert describe_code(*emulator, tiny_lm)["chosen"] == cpu
    assert_scores_are_right(*emulator, tiny_lm)


@needs_qemu
def test_a_cpu_that_cannot_run_it_gets_a_message(tiny_lm):
    oldest = ["qemu-x86_64", "-cpu", "Conroe", tiny_lm]
    assert describe_code(*oldest)["chosen"] is None
    status, message = refusal(*oldest)
    assert status == 1
    assert "built for avx512 or avx2 or sse4, which this CPU lacks" in message

    status, message = refusal(*using("avx2"), "qemu-x86_64", "-cpu", "Penryn", tiny_lm)
    assert status == 1
    assert "WEFT_CPU asks for avx2, which this CPU lacks" in message


@needs_qemu
def test_bf16_needs_its_instructions(tmp_path):
    source, program = tmp_path / "double.weft", tmp_path / "double"
    source.write_text(
        "dim seq\n"
        "entry f(tokens: [seq], following: [seq]) -> (y: [seq]) { return tokens + following }\n"
    )
    haswell = ["qemu-x86_64", "-cpu", "Haswell"]
    run(WEFT, "build", source, "--cpu", "avx512bf16", "--precision", "bf16", "-o", program)
    status, message = refusal(*haswell, program)
    assert status == 1
    assert "this CPU lacks its bf16 dot instructions" in message
