"""NumPy's arrays as the C interface's tensors, and back. Neither way copies."""

import ctypes
import weakref
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weft._errors import UsageError

_CPU = 1
_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
_KINDS = {code: kind for kind, code in _CODES.items()}


@runtime_checkable
class SupportsDLPack(Protocol):
    def __dlpack__(self, /, *, stream: None = None) -> Any: ...


Input = ArrayLike | SupportsDLPack
Array = NDArray[Any]


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("tensor", Tensor),
        ("context", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
    )


def as_array(value: Input, name: str) -> Array:
    if isinstance(value, SupportsDLPack) and not isinstance(value, np.ndarray):
        value = np.from_dlpack(value)
    array = np.asarray(value)
    if array.dtype.kind not in _CODES:
        raise UsageError(f"'{name}' must hold numbers or booleans, not {array.dtype}")
    if array.dtype.isnative and all(stride % array.itemsize == 0 for stride in array.strides):
        return array
    return array.astype(array.dtype.newbyteorder("="))


def view(array: Array) -> Tensor:
    """`array` must outlive the result."""
    sizes = c_int64 * array.ndim
    return Tensor(
        data=array.ctypes.data,
        device_type=_CPU,
        ndim=array.ndim,
        code=_CODES[array.dtype.kind],
        bits=8 * array.itemsize,
        lanes=1,
        shape=sizes(*array.shape),
        strides=sizes(*(stride // array.itemsize for stride in array.strides)),
    )


class _Owner:
    def __init__(self, address: int) -> None:
        managed = ManagedTensor.from_address(address)
        tensor = managed.tensor
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data, False),
            "shape": tuple(tensor.shape[: tensor.ndim]),
            "typestr": f"<{_KINDS[tensor.code]}{tensor.bits // 8}",
        }
        weakref.finalize(self, managed.deleter, address).atexit = False


def adopt(address: int) -> Array:
    """Takes over a `DLManagedTensor`, which ends with the last view of the result."""
    return np.asarray(_Owner(address))
