"""Passes and tools are built outside the tree, against an installation that was moved."""

import os
import shutil

import pytest

from manual import blocks_of
from programs import ROOT, attempt, run

TOOL = """
#include "dialect/IR/WeftOps.h"
#include "dialect/Transforms/Passes.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<weft::WeftDialect>();
  weft::registerTransformsPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "", registry));
}
"""
TOOL_TARGET = "add_executable(tool tool.cpp)\ntarget_link_libraries(tool Weft::Transforms)\n"


def install(folder, *flags):
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first", *flags)
    return (folder / "first").rename(folder / "moved here")


def test_the_compiler_alone_has_no_development_files(tmp_path):
    prefix = install(tmp_path, "--component", "Compiler")
    assert (prefix / "bin/weft").exists()
    for absent in ["bin/weft-opt", "include", "lib/weft/libWeftIR.a"]:
        assert not (prefix / absent).exists()
    example = prefix / "share/weft/examples/pass-plugin"
    result = attempt("cmake", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "has no component Development" in " ".join(result.stderr.split())
    shutil.rmtree(prefix)


@pytest.mark.exhaustive
def test_the_manuals_plugin_builds_against_an_installation(tmp_path):
    prefix = install(tmp_path)
    project = shutil.copytree(prefix / "share/weft/examples/pass-plugin", tmp_path / "project")
    (project / "tool.cpp").write_text(TOOL)
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(TOOL_TARGET)
    variables = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "PREFIX": str(prefix)}
    [commands] = [block for block in blocks_of("guide/extending.md", "sh") if "cmake -B" in block]
    printed = run("sh", "-ec", commands, cwd=project, env=os.environ | variables)
    assert printed.endswith('{"y":[0.5,1.0]}\n')

    ir = run(prefix / "bin/weft", "build", project / "model.weft", "--emit", "ir")
    assert "[batch, seq]" in run(project / "build/tool", "--weft-prepare", input=ir)
    plugin = f"--load-pass-plugin={project / 'build/HardTanh.so'}"
    pipeline = "--pass-pipeline=builtin.module(hard-tanh)"
    assert "math.clampf" in run(prefix / "bin/weft-opt", plugin, pipeline, input=ir)
    shutil.rmtree(prefix)
