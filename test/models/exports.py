"""Runs what `--emit linalg` wrote, with upstream's tools or with IREE."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from programs import run

LLVM = Path("/usr/lib/llvm-22")
TO_LLVM = [
    "convert-elementwise-to-linalg",
    "one-shot-bufferize{bufferize-function-boundaries}",
    "convert-linalg-to-loops",
    "arith-expand",
    "convert-scf-to-cf",
    "expand-strided-metadata",
    "lower-affine",
    "func.func(convert-math-to-llvm)",
    "convert-math-to-libm",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]
DTYPES = {"f32": np.float32, "i32": np.int32, "i1": np.bool_}

Function = Callable[[Sequence[np.ndarray]], list[np.ndarray]]


@dataclass(frozen=True)
class Port:
    type: str
    name: str
    role: str

    @property
    def sizes(self) -> list[str]:
        return self.type.split("x")[:-1]

    @property
    def element(self) -> str:
        return self.type.split("x")[-1]


@dataclass(frozen=True)
class Export:
    path: Path
    name: str
    arguments: list[Port]
    results: list[Port]

    @staticmethod
    def read(path: Path) -> "Export":
        name, arguments, results = re.search(r"@(\w+)\((.*)\) -> (.*)", path.read_text()).groups()
        port = re.compile(r'tensor<([^>]*)> \{model.name = "([^"]*)", model.role = "([^"]*)"\}')
        ports = ([Port(*each) for each in port.findall(text)] for text in (arguments, results))
        return Export(path, name, *ports)


def define(name: str, port: Port, value: np.ndarray) -> str:
    fixed = "tensor<" + "x".join([*map(str, value.shape), port.element]) + ">"
    elements = f'"0x{value.tobytes().hex()}"' if value.size else ""
    if port.element == "i1":
        elements = str(value.tolist()).lower()
    return f"""
    {name}.fixed = arith.constant dense<{elements}> : {fixed}
    {name} = tensor.cast {name}.fixed : {fixed} to tensor<{port.type}>"""


def show(name: str, port: Port) -> str:
    """As the bits of 32-bit integers, since reals would be printed with six digits."""
    bits = "tensor<" + "x".join([*port.sizes, "i32"]) + ">"
    cast = "extui" if port.element == "i1" else "bitcast"
    return f"""
    {name}.bits = arith.{cast} {name} : tensor<{port.type}> to {bits}
    {name}.any = tensor.cast {name}.bits : {bits} to tensor<*xi32>
    func.call @printMemrefI32({name}.any) : (tensor<*xi32>) -> ()"""


def with_main(export: Export, arguments: Sequence[np.ndarray]) -> str:
    def types(ports: Sequence[Port]) -> str:
        return "(" + ", ".join(f"tensor<{port.type}>" for port in ports) + ")"

    given = [f"%argument{index}" for index in range(len(arguments))]
    taken = [f"%result{index}" for index in range(len(export.results))]
    signature = f"{types(export.arguments)} -> {types(export.results)}"
    return f"""{export.path.read_text().rpartition("}")[0]}
  func.func private @printMemrefI32(tensor<*xi32>)
  func.func @main() {{
    {"".join(map(define, given, export.arguments, arguments))}
    {", ".join(taken)} = func.call @{export.name}({", ".join(given)}) : {signature}
    {"".join(map(show, taken, export.results))}
    return
  }}
}}"""


def parse_printed(text: str, port: Port) -> np.ndarray:
    sizes, elements = re.search(r"sizes = \[(.*?)\].*data =(.*)", text, re.S).groups()
    bits = np.array(re.findall(r"-?\d+", elements), dtype=np.int32)
    shaped = bits.reshape([int(size) for size in re.findall(r"\d+", sizes)])
    return shaped.view(np.float32) if port.element == "f32" else shaped.astype(DTYPES[port.element])


def with_upstream(export: Export) -> Function:
    def call(arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        pipeline = f"--pass-pipeline=builtin.module({','.join(TO_LLVM)})"
        lowered = run(LLVM / "bin/mlir-opt", pipeline, input=with_main(export, arguments))
        libraries = [LLVM / f"lib/libmlir_{kind}runner_utils.so" for kind in ("", "c_")]
        flags = ["--entry-point-result=void", *(f"--shared-libs={each}" for each in libraries)]
        printed = run(LLVM / "bin/mlir-runner", *flags, input=lowered).split("Unranked")[1:]
        return [parse_printed(*each) for each in zip(printed, export.results, strict=True)]

    return call


def with_iree(export: Export) -> Function:
    reason = "needs IREE, which scripts/test --all installs"
    compiler = pytest.importorskip("iree.compiler", reason=reason)
    runtime = pytest.importorskip("iree.runtime", reason=reason)
    compiled = compiler.compile_file(
        str(export.path),
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    function = runtime.load_vm_flatbuffer(compiled, driver="local-sync")[export.name]

    def call(arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        results = function(*arguments)
        return [
            each.to_host().copy() for each in (results if len(export.results) > 1 else [results])
        ]

    return call
