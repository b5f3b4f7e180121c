"""The functions of `weft.h`. ctypes releases the GIL while each runs."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_float, c_int32, c_size_t, c_uint64, c_void_p
from typing import Any

from weft._commands import Path
from weft._dlpack import Tensor
from weft._errors import Error, error_of

_VERSION = 1


class Options(ctypes.Structure):
    _fields_ = (
        ("weights", c_char_p),
        ("seed", c_uint64),
        ("threads", c_int32),
        ("device", c_int32),
        ("carry_memory", c_int32),
    )


class _Failure(ctypes.Structure):
    _fields_ = (("code", c_int32), ("message", c_char_p))


_TENSORS, _RESULTS = POINTER(Tensor), POINTER(c_void_p)
_FALLIBLE: dict[str, list[Any]] = {
    "open": [POINTER(Options), POINTER(c_void_p)],
    "call": [c_void_p, c_char_p, _TENSORS, c_size_t, _RESULTS, c_size_t],
    "backward": [c_void_p, c_char_p, _TENSORS, c_size_t, _RESULTS, c_size_t],
    "step": [c_void_p, c_char_p, c_int32, _TENSORS, c_size_t, POINTER(c_float)],
    "predict": [c_void_p, POINTER(c_char_p), c_size_t, c_char_p, POINTER(c_char_p)],
    "get_parameter": [c_void_p, c_char_p, _RESULTS],
    "set_parameter": [c_void_p, c_char_p, _TENSORS],
    "get_gradient": [c_void_p, c_char_p, _RESULTS],
    "save": [c_void_p, c_char_p],
    "forget": [c_void_p],
    "set_seed": [c_void_p, c_uint64],
}


class Interface:
    """One shared library, which stays loaded to the end of the process."""

    def __init__(self, path: Path) -> None:
        # The loader would take a path that it has seen for the library that was there before.
        self.descriptor = os.open(path, os.O_RDONLY)
        self.path = f"/proc/self/fd/{self.descriptor}"
        try:
            self.functions = ctypes.CDLL(self.path)
        except OSError as error:
            os.close(self.descriptor)
            raise Error(str(error).replace(self.path, os.fspath(path))) from None
        if not hasattr(self.functions, "weft_version"):
            raise Error(f"{path}: was not made by weft build --library")
        if self.functions.weft_version() > _VERSION:
            raise Error(f"{path}: was made by a newer Weft than this package")
        self._declare("describe", [c_void_p], c_char_p)
        self._declare("close", [c_void_p], None)
        self._declare("free", [c_void_p], None)

    def _declare(self, name: str, arguments: list[Any], result: Any) -> None:
        function = getattr(self.functions, f"weft_{name}")
        function.argtypes, function.restype = arguments, result

    def invoke(self, name: str, *arguments: object) -> None:
        if not hasattr(self.functions, f"weft_{name}"):
            raise Error(f"this library has no weft_{name}; build it again with this Weft")
        self._declare(name, _FALLIBLE[name], POINTER(_Failure))
        if failure := getattr(self.functions, f"weft_{name}")(*arguments):
            error = error_of(failure[0].code, failure[0].message.decode(errors="replace"))
            self.functions.weft_free(failure)
            raise error
