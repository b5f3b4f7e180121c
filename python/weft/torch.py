"""An entry as a part of a PyTorch model. Its library must have been compiled with `backward`."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from weft._dlpack import Array
from weft._errors import UsageError
from weft._model import Model, names_of

__all__ = ["Module", "function"]

Outputs = torch.Tensor | tuple[torch.Tensor, ...]


def _arrays(names: Sequence[str], tensors: Sequence[torch.Tensor]) -> dict[str, Array]:
    return {name: tensor.detach().numpy() for name, tensor in zip(names, tensors, strict=True)}


def function(
    model: Model, entry: str, parameters: Sequence[str] = ()
) -> type[torch.autograd.Function]:
    """Its `apply` takes the entry's inputs, and then a value for each of `parameters`."""
    ports = model.describe_entry(entry)
    if not ports.get("backward"):
        raise UsageError(f"'{entry}' has no backward pass; compile it with backward=True")
    inputs, outputs = names_of(ports["inputs"]), names_of(ports["outputs"])
    reals = names_of(ports["outputs"], "real")
    turn = threading.Lock()

    def bind(tensors: Sequence[torch.Tensor]) -> dict[str, Array]:
        for name, value in _arrays(parameters, tensors[len(inputs) :]).items():
            model.set_parameter(name, value)
        return _arrays(inputs, tensors[: len(inputs)])

    class Entry(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *tensors: torch.Tensor) -> Outputs:
            if len(tensors) != len(inputs) + len(parameters):
                raise UsageError(f"'{entry}' takes ({', '.join([*inputs, *parameters])})")
            ctx.save_for_backward(*tensors)
            with turn:
                results = tuple(map(torch.from_numpy, model.call(entry, bind(tensors)).values()))
            ctx.mark_non_differentiable(*(each for each in results if not each.is_floating_point()))
            return results[0] if len(results) == 1 else results

        @staticmethod
        @once_differentiable
        def backward(ctx: Any, *seeds: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
            given = dict(zip(outputs, seeds, strict=True))
            by_outputs = _arrays(reals, [given[name] for name in reals])
            with turn:
                by_inputs = model.backward(entry, bind(ctx.saved_tensors), by_outputs)
                found = [*map(by_inputs.get, inputs), *map(model.get_gradient, parameters)]
            return tuple(None if array is None else torch.from_numpy(array) for array in found)

    return Entry


class Module(torch.nn.Module):
    """Has the model's parameters under their own names, for PyTorch to train."""

    def __init__(self, model: Model, entry: str) -> None:
        super().__init__()
        self._names = model.parameter_names
        self._function = function(model, entry, self._names)
        for name in self._names:
            *blocks, own = name.split(".")
            owner: torch.nn.Module = self
            for block in blocks:
                if block not in dict(owner.named_children()):
                    owner.add_module(block, torch.nn.Module())
                owner = owner.get_submodule(block)
            value = torch.from_numpy(model.get_parameter(name))
            owner.register_parameter(own, torch.nn.Parameter(value))

    def forward(self, *inputs: torch.Tensor) -> Outputs:
        outputs: Outputs = self._function.apply(*inputs, *map(self.get_parameter, self._names))
        return outputs
