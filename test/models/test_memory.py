"""A compiled program allocates nothing in a steady step, and maps its weights."""

import json

import pytest
from safetensors.torch import load_file, save_file

from programs import ROOT, WEFT, attempt, run

COUNTER = ROOT / "build/test/libweft-count-allocations.so"


def count_allocations(*command) -> int:
    # Which tiles another thread takes, and so when its scratch memory last grows, is chance.
    result = attempt("env", f"LD_PRELOAD={COUNTER}", *command, "--threads", 1)
    assert result.returncode == 0, result.stderr
    count = int(result.stderr.split()[-1])
    assert count > 0
    return count


@pytest.mark.parametrize("name", ["encode", "pretrain"])
def test_a_step_of_xlnet_allocates_nothing(name, odd):
    bench = [*odd.compiled.command, "bench", name, "--size", "seq=13", "--repeat", 1]
    # Of equal length, since even parsing a flag allocates.
    assert count_allocations(*bench, "--warmup", 10) == count_allocations(*bench, "--warmup", 50)


def test_a_step_of_a_run_allocates_nothing(tiny_lm, text, tmp_path):
    train = [tiny_lm, "train", "--data", text]
    few = count_allocations(*train, "--steps", 100, "--out", tmp_path / "a")
    many = count_allocations(*train, "--steps", 400, "--out", tmp_path / "b")
    # A slow machine prints a few more lines of progress.
    assert many - few < 30


def test_turns_allocate_only_as_their_memory_grows_by_half(tiny_lm):
    bench = [tiny_lm, "bench", "generate", "--size", "seq=5", "--warmup", 0, "--repeat", 1]
    few, many = (count_allocations(*bench, "--length", turns) for turns in [1000, 2000])
    assert many - few < 30


def test_later_texts_reuse_the_memory_of_the_first(tiny_lm):
    bench = [tiny_lm, "bench", "generate", "--size", "seq=5", "--repeat", 1]

    def count_of_a_later_text(turns):
        two, three = (count_allocations(*bench, "--length", turns, "--warmup", n) for n in [2, 3])
        return three - two

    assert count_of_a_later_text(900) == count_of_a_later_text(100)


def test_weights_are_mapped_if_they_are_aligned_f32(tmp_path):
    source, program = tmp_path / "table.weft", tmp_path / "table"
    source.write_text(
        "dim seq, row = 65536, width = 256\n"
        "param table: [row, width] = 0\n"
        "param odd: [] = 0\n"
        "entry f(rows: row[seq]) -> (loss: []) { return sum(table[row: rows]) + odd }\n"
    )
    run(WEFT, "build", source, "-o", program)
    # A gradient is written as weights are.
    mapped, converted = tmp_path / "mapped.safetensors", tmp_path / "converted.safetensors"
    run(program, "call", "--seed", 1, "--grad", mapped, input='{"rows": [1]}')
    save_file({name: value.half() for name, value in load_file(mapped).items()}, converted)

    def peak_mib(weights) -> float:
        flags = ["--weights", weights, "--size", "seq=2", "--json"]
        return json.loads(run(program, "bench", *flags))["peak_mib"]

    table_mib = 64
    assert peak_mib(mapped) < table_mib / 2
    assert peak_mib(converted) > table_mib
