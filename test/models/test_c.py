"""An installed Weft, moved elsewhere, serves projects in C."""

import os
import shutil
from pathlib import Path

import pytest
import torch

from manual import blocks_of
from programs import EXAMPLES, ROOT, WEFT, attempt, call, run
from tiny_lm import SOURCE as TINY_LM

SECOND_MODEL = """
weft_add_model(tiny tiny_lm.weft OPTIONS --only score)
add_executable(caller caller.c)
target_compile_options(caller PRIVATE -Wall -Wextra -Werror -pedantic)
target_link_libraries(caller PRIVATE attention tiny)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved here")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    caller = Path(__file__).with_name("interfaces") / "caller.c"
    for source in [EXAMPLES / "attention_layer.weft", TINY_LM, caller]:
        shutil.copy(source, folder)
    (folder / "main.c").write_text(blocks_of("guide/c.md", "c")[0])
    (folder / "CMakeLists.txt").write_text(blocks_of("guide/c.md", "cmake")[0] + SECOND_MODEL)
    return folder


@pytest.fixture(scope="module")
def built(prefix, project):
    flags = ["-GNinja", "-DCMAKE_C_COMPILER=clang-22", f"-DCMAKE_PREFIX_PATH={prefix}"]
    run("cmake", "-S", project, "-B", project / "build", *flags)
    run("cmake", "--build", project / "build")
    return project / "build"


def test_an_installation_uses_nothing_of_the_checkout(prefix):
    assert str(ROOT) not in run("ldd", prefix / "bin/weft")
    assert not [path for path in prefix.rglob("*") if path.is_symlink()]


def test_the_manuals_program_builds_both_ways(prefix, project, built):
    assert run(built / "main") == "1\n"
    commands = blocks_of("guide/c.md", "sh")[0].replace("cc ", "clang-22 ")
    path = f"{prefix / 'bin'}:{os.environ['PATH']}"
    run("sh", "-ec", commands, cwd=project, env=os.environ | {"PATH": path})
    assert run(project / "main") == "1\n"


def test_two_models_serve_eight_threads_and_return_their_errors(built):
    missing, null, misshapen, *losses = run(built / "caller").splitlines()
    assert missing.startswith("1 nowhere")
    assert null == "2 'model' is null"
    assert misshapen.endswith("input 'k' has 1 dimensions; expected 3")
    tokens = list(range(37))
    interpreter = [WEFT, "interpret", TINY_LM, "--"]
    [expected] = call(interpreter, [{"tokens": tokens, "following": tokens}], "--seed=5")
    torch.testing.assert_close(torch.tensor(list(map(float, losses))), expected["loss"].float())


def test_a_library_exports_only_its_own_names(built):
    archive = built / "tiny.model/libtiny.a"
    names = run("llvm-nm-22", "--extern-only", "--defined-only", "-j", archive).split()
    assert "tiny_open" in names
    assert [name for name in names if not name.startswith("tiny_")] == ["tiny.o:"]


def test_only_a_link_needs_the_runtime_for_cuda(prefix, tmp_path):
    (prefix / "lib/weft/libWeftCuda.a").unlink(missing_ok=True)
    weft, model = prefix / "bin/weft", [EXAMPLES / "permutation_mask.weft", "--target=cuda"]
    assert ".entry" in run(weft, "build", *model, "--emit=assembly")
    assert run(weft, "schedule", *model)
    for command in [["build", "-o", tmp_path / "model"], ["run"]]:
        assert "without the CUDA toolkit's headers" in attempt(weft, *command, *model).stderr


def test_a_users_header_is_not_replaced(tmp_path):
    (tmp_path / "tiny.h").write_text("// mine\n")
    result = attempt(WEFT, "build", TINY_LM, "--library", "-o", tmp_path / "libtiny.so")
    assert "is not the header of a library" in result.stderr
    assert (tmp_path / "tiny.h").read_text() == "// mine\n"
