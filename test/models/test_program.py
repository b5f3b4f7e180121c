"""What `weft build` writes stands on its own."""

import re
import shutil

import pytest

from programs import WEFT, XLNET, Program, run

COMPILER_LIBRARIES = re.compile(r"lib(LLVM|MLIR|Halide|python|clang)")
EXAMPLE = {"tokens": [5, 0, 52], "segments": [0, 1, 1]}


def test_links_nothing_of_the_compiler(odd):
    assert COMPILER_LIBRARIES.search(run("ldd", WEFT))
    assert not COMPILER_LIBRARIES.search(run("ldd", *odd.compiled.command))


def test_runs_elsewhere_with_no_environment(odd, tmp_path):
    folder = tmp_path / "dossier déplacé"
    weights = shutil.copytree(odd.weights, folder / "weights")
    copy = shutil.copy(*odd.compiled.command, folder)
    [result] = Program(["env", "-i", "-C", "/", copy], weights).call("encode", [EXAMPLE])
    assert result["hidden"].equal(odd.compiled.call("encode", [EXAMPLE])[0]["hidden"])


def test_run_is_build_and_then_the_program(odd):
    [result] = Program([WEFT, "run", *odd.flags, "--"], odd.weights).call("encode", [EXAMPLE])
    assert result["hidden"].equal(odd.compiled.call("encode", [EXAMPLE])[0]["hidden"])


@pytest.mark.exhaustive
def test_a_whole_model_compiles_for_avx512(tmp_path):
    """Wide vectors can stall LLVM, and a machine without them would never find out."""
    flags = ["-Dlayers=2", "--only=encode,pretrain", "--cpu=avx512"]
    run(WEFT, "build", XLNET, *flags, "-o", tmp_path / "xlnet")
    assert "%zmm" in run("objdump", "--disassemble", tmp_path / "xlnet")
