"""Installs the peers into an environment of their own, and runs programs in it."""

import subprocess
import sys
from functools import cache

from bench.engines.workloads import Peer, Workload
from bench.processes import BenchmarkError, Command, announce, run
from bench.turns import Settings
from bench.workloads import ROOT

ENVIRONMENT = ROOT / ".deps/peers"
REQUIREMENTS = ROOT / "scripts/requirements-peers.txt"
PYTHON = ENVIRONMENT / "bin/python"
PACKAGES = {
    "onnx": ["onnxruntime"],
    "openvino": ["openvino", "nncf"],
    "ctranslate2": ["ctranslate2"],
    "llama.cpp": ["llama_cpp_python"],
}


def pinned_versions() -> dict[str, str]:
    pins = (line.partition("==") for line in REQUIREMENTS.read_text().splitlines())
    return {name: version for name, found, version in pins if found}


def versions_of(engine: str) -> dict[str, str]:
    return {name: pinned_versions()[name] for name in PACKAGES[engine]}


@cache
def install() -> None:
    if not (ENVIRONMENT / "bin/pip").exists():
        run([sys.executable, "-m", "venv", ENVIRONMENT])
    pip: Command = [PYTHON, "-m", "pip"]
    installed = subprocess.run([*pip, "freeze"], capture_output=True, text=True, check=False).stdout
    pins = {f"{name}=={version}" for name, version in pinned_versions().items()}
    if pins <= set(installed.split()):
        return
    announce(f"installing the peers from PyPI into {ENVIRONMENT}; llama.cpp compiles for minutes")
    try:
        run([*pip, "install", "--quiet", "--requirement", REQUIREMENTS])
    except BenchmarkError as error:
        raise BenchmarkError(f"the peers could not be installed: {error}") from error


def peer_command(action: str, workload: Workload, peer: Peer, settings: Settings) -> Command:
    command: Command = [PYTHON, "-m", "bench.engines.peers", action, workload.name, peer.name]
    return [*command, f"--threads={settings.threads}", *["--tiny"] * settings.tiny]
