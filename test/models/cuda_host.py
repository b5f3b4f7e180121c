"""A program that uses two GPUs itself, as PyTorch might, and calls a model on one of them.

Takes the model's library and weights, and prints what it saw as JSON.
"""

import ctypes
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import weft

cuda = ctypes.CDLL("libcuda.so.1")
cuda.weft_stand_in_report.restype = ctypes.c_char_p
errors: list[str] = []
moves: list[str] = []


def retain(device: int) -> ctypes.c_void_p:
    context = ctypes.c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), device) == 0
    return context


def current() -> int | None:
    context = ctypes.c_void_p()
    assert cuda.cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value


def watch(name: str, work: Callable[[], Any]) -> Any:
    """Notes whether the thread's context moved, and tries once more after an error."""
    for _ in range(2):
        before = current()
        try:
            return work()
        except weft.Error as error:
            errors.append(str(error))
        finally:
            if current() != before:
                moves.append(name)
    raise AssertionError(errors)


def main(library: str, weights: str) -> None:
    assert cuda.cuInit(0) == 0
    retain(0)
    assert cuda.cuCtxSetCurrent(retain(1)) == 0
    model = watch("open", lambda: weft.load(library).open(weights, device=0, threads=3))

    def call(length: int = 3) -> list[list[float]]:
        words = {"words": [1, 2, 0] * (length // 3)}
        return watch("call", lambda: model.call("tagger", words))["logits"][:3].tolist()

    # The second is recorded, the third is replayed, and the fourth outgrows the buffers.
    logits = [call(), call(), call(), call(30), call()]
    try:
        model.call("tagger", {"words": [0] * 100_000})
    except weft.Error as error:
        errors.append(str(error))
    logits.append(call())
    with ThreadPoolExecutor(1) as pool:
        logits.append(pool.submit(call).result())
    watch("get", lambda: model.get_parameter("output"))
    watch("close", model.close)
    report = json.loads(cuda.weft_stand_in_report())
    print(json.dumps({"logits": logits, "errors": errors, "moves": moves, "report": report}))


if __name__ == "__main__":
    main(*sys.argv[1:])
