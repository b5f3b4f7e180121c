import json
import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from ctypes import byref, c_char_p, c_float, c_void_p
from typing import Any, Self, cast, overload

from weft._commands import Flag, Path, as_flags
from weft._dlpack import Array, Input, Tensor, adopt, as_array, view
from weft._errors import UsageError
from weft._interface import Interface, Options
from weft._records import Records, as_input, parse_lines

Example = Mapping[str, Input]
Arrays = dict[str, Array]
Description = dict[str, Any]


def names_of(ports: Sequence[Description], element: str | None = None) -> list[str]:
    return [port["name"] for port in ports if element in (None, port["element"])]


def _listed(examples: Example | Sequence[Example]) -> Sequence[Example]:
    return [examples] if isinstance(examples, Mapping) else examples


def _in_order(example: Example, names: Sequence[str]) -> list[Array]:
    if set(example) != set(names):
        raise UsageError(f"expected ({', '.join(names)}), found ({', '.join(example)})")
    return [as_array(example[name], name) for name in names]


def _views(arrays: Sequence[Array]) -> tuple[object, int]:
    return (Tensor * len(arrays))(*map(view, arrays)), len(arrays)


class Model:
    """Parameters, memories and an optimiser's state. `Library.open` makes one.

    Calls from several threads take turns. Different models run at once.
    """

    def __init__(self, interface: Interface, options: Options) -> None:
        self._interface, self._handle, self._turn = interface, c_void_p(), threading.Lock()
        interface.invoke("open", options, byref(self._handle))
        self._close = weakref.finalize(self, interface.functions.weft_close, self._handle)
        self._close.atexit = False
        self.description: Description = json.loads(interface.functions.weft_describe(self._handle))
        """What the command `info --json` prints."""

    def close(self) -> None:
        with self._turn:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @overload
    def call(self, entry: str, inputs: Example) -> Arrays: ...
    @overload
    def call(self, entry: str, inputs: Sequence[Example]) -> list[Arrays]: ...
    def call(self, entry: str, inputs: Example | Sequence[Example]) -> Arrays | list[Arrays]:
        """Runs one example, a stack of them along one more axis, or a list, as one batch."""
        ports = self.describe_entry(entry)
        groups = [_in_order(each, names_of(ports["inputs"])) for each in _listed(inputs)]
        results = self._run("call", entry, groups, names_of(ports["outputs"]))
        return results[0] if isinstance(inputs, Mapping) else results

    @overload
    def backward(self, entry: str, inputs: Example, gradients: Example) -> Arrays: ...
    @overload
    def backward(
        self, entry: str, inputs: Sequence[Example], gradients: Sequence[Example]
    ) -> list[Arrays]: ...
    def backward(
        self,
        entry: str,
        inputs: Example | Sequence[Example],
        gradients: Example | Sequence[Example],
    ) -> Arrays | list[Arrays]:
        """From the gradients by the real outputs of that call, those by its real inputs."""
        ports = self.describe_entry(entry)
        groups = [
            _in_order(given, names_of(ports["inputs"]))
            + _in_order(seeds, names_of(ports["outputs"], "real"))
            for given, seeds in zip(_listed(inputs), _listed(gradients), strict=True)
        ]
        results = self._run("backward", entry, groups, names_of(ports["inputs"], "real"))
        return results[0] if isinstance(inputs, Mapping) else results

    def step(self, task: str, inputs: Example | Sequence[Example], *, steps: int) -> float:
        """One step of the task's optimiser, in a run of `steps`. Returns the loss before it."""
        names = names_of(self._find("tasks", task)["inputs"])
        arrays = [array for each in _listed(inputs) for array in _in_order(each, names)]
        loss = c_float()
        self._invoke("step", task.encode(), steps, *_views(arrays), byref(loss))
        return loss.value

    def predict(
        self, lines: str | Iterable[str] | Records, task: str | None = None, **flags: Flag
    ) -> list[dict[str, Any]]:
        """A task's predictions for texts or records, one result for each, with these parameters.

        One string is one text. The flags are those of the command `predict`.
        """
        given, flags = as_input([lines] if isinstance(lines, str) else lines, flags)
        if "\0" in given:
            raise UsageError("a line holds a null character")
        if not given:
            return []
        words = [word.encode() for word in [*([task] if task else []), *as_flags(flags), "--json"]]
        output = c_char_p()
        self._invoke(
            "predict", (c_char_p * len(words))(*words), len(words), given.encode(), byref(output)
        )
        try:
            return parse_lines((output.value or b"").decode())
        finally:
            self._interface.functions.weft_free_text(output)

    def describe_entry(self, entry: str) -> Description:
        return self._find("entries", entry)

    @property
    def parameter_names(self) -> list[str]:
        return list(self.description["shapes"])

    def get_parameter(self, name: str) -> Array:
        """A copy."""
        return self._get("get_parameter", name)

    def set_parameter(self, name: str, value: Input) -> None:
        array = as_array(value, name)
        self._invoke("set_parameter", name.encode(), view(array))

    def get_gradient(self, name: str) -> Array:
        """By a parameter, from the last backward pass or step."""
        return self._get("get_gradient", name)

    def save(self, folder: Path) -> None:
        self._invoke("save", os.fsencode(folder))

    def forget(self) -> None:
        """Empties the memories."""
        self._invoke("forget")

    def set_seed(self, seed: int) -> None:
        self._invoke("set_seed", seed)

    def _find(self, kind: str, name: str) -> Description:
        known: dict[str, Description] = {each["name"]: each for each in self.description[kind]}
        if name not in known:
            raise UsageError(f"'{name}' is not among the {kind}: {', '.join(known)}")
        return known[name]

    def _invoke(self, function: str, *arguments: object) -> None:
        with self._turn:
            if not self._close.alive:
                raise UsageError("the model is closed")
            self._interface.invoke(function, self._handle, *arguments)

    def _get(self, function: str, name: str) -> Array:
        result = c_void_p()
        self._invoke(function, name.encode(), byref(result))
        return adopt(cast(int, result.value))

    def _run(
        self, function: str, entry: str, groups: Sequence[list[Array]], names: Sequence[str]
    ) -> list[Arrays]:
        if not groups:
            return []
        arrays = [array for group in groups for array in group]
        results = (c_void_p * (len(groups) * len(names)))()
        self._invoke(function, entry.encode(), *_views(arrays), results, len(results))
        adopted = map(adopt, results)
        return [{name: next(adopted) for name in names} for _ in groups]
