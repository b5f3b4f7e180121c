"""Keeps a peer's process alive between its rounds, so that it loads and compiles once."""

import json
import os
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.processes import BenchmarkError, Command, announce, describe_exit
from bench.turns import Side, Turn
from bench.workloads import ARTEFACTS, ROOT

# Warming up changes a step this long by less than the noise, so it would only double the wait.
LONG_STEP_MS = 60_000
ENVIRONMENT = {
    "TORCHINDUCTOR_CACHE_DIR": str(ARTEFACTS / "inductor"),
    # Huge pages for PyTorch's large tensors, as Weft has.
    "THP_MEM_ALLOC_ENABLE": "1",
    "HF_HUB_OFFLINE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


class PeerSide(Side):
    """The other end is bench.peers.serving. A failure is kept, and the other sides go on."""

    def __init__(self, command: Command, log: Path, limit: float) -> None:
        super().__init__()
        self.log, self.limit = log, limit
        self.error: float | None = None
        with log.open("wb") as messages:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
                bufsize=0,
                cwd=ROOT,
                env=os.environ | ENVIRONMENT,
                process_group=0,
            )

    def start(self, tolerance: float, reference: str = "Weft's") -> None:
        """Waits for the first step, and for how far the peer's outputs are from `reference`."""
        try:
            reply = self.await_reply()
            self.error = reply["error"]
            if not reply["error"] <= tolerance:
                raise BenchmarkError(f"its outputs differ from {reference} by {self.error:.1e}")
        except BenchmarkError as error:
            self.fail(error)
            return
        if not reply["compiled"] and reply["ms"] >= LONG_STEP_MS:
            self.turns.append(Turn(reply["ms"], reply["peak_mib"]))
            self.seconds += reply["ms"] / 1000

    def time_steps(self, steps: int) -> Turn:
        assert self.process.stdin
        self.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            self.process.stdin.write(b"%d\n" % steps)
        reply = self.await_reply()
        return Turn(reply["ms"], reply["peak_mib"])

    def await_reply(self) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], self.limit)[0]:
            raise BenchmarkError(f"ran out of its {self.limit:g} s")
        line = self.process.stdout.readline()
        if not line:
            messages = self.log.read_text(errors="replace")
            raise BenchmarkError(describe_exit(self.process.wait(), messages))
        # Otherwise its threads would go on spinning into the next side's round.
        self.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def send_signal(self, number: int) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, number)

    def fail(self, error: BenchmarkError) -> None:
        self.failure = str(error)
        announce(f"a peer failed: {error}; see {self.log}")
        self.close()

    def close(self) -> None:
        self.send_signal(signal.SIGKILL)
        self.process.__exit__(None, None, None)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"error": self.error}
