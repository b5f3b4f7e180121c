"""Prints a module of random differentiable functions. Arguments: a seed and their number."""

import random
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

FIXED = ["pair=2", "triple=3", "many=9"]
PER_EXAMPLE = ["seq", "seq$1", "past", "key"]
PARAMETERS = {"u": FIXED[:1], "v": FIXED[:2], "w": FIXED[:0:-1]}
MAX_RANK = 3
OPS_PER_FUNCTION = 10


@dataclass(frozen=True)
class Tensor:
    name: str
    element: str
    dims: tuple[str, ...]

    @property
    def type(self) -> str:
        return f"!weft.tensor<{self.element}, [{', '.join(self.dims)}]>"


def names(tensors: Iterable[Tensor]) -> str:
    return ", ".join(tensor.name for tensor in tensors)


def dims_of(*tensors: Tensor) -> set[str]:
    return {dim for tensor in tensors for dim in tensor.dims}


class Function:
    """Grows a body in which each op reads the last result, so that little of it is dead."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lines: list[str] = []
        self.key = Tensor("%key", "i32", ())
        self.ids = Tensor("%ids", "i32", ("seq",))
        self.rows = Tensor("%rows", "f32", ("seq", "triple=3"))
        self.reals = [self.rows]
        for name, dims in PARAMETERS.items():
            self.reals.append(Tensor(f"%{name}", "f32", tuple(dims)))
            self.lines.append(f"%{name} = weft.load @{name} : {self.reals[-1].type}")

    def result(self, element: str, dims: Iterable[str]) -> Tensor:
        layout = sorted(dims)
        self.rng.shuffle(layout)
        return Tensor(f"%t{len(self.lines)}", element, tuple(layout))

    def emit(self, text: str, operands: Sequence[Tensor], result: Tensor, body: str = "") -> Tensor:
        types = ", ".join(operand.type for operand in operands)
        self.lines.append(f"{result.name} = weft.{text} : ({types}) -> {result.type} {body}")
        return result

    def map(self, inputs: Sequence[Tensor], element: str, body: str, *more: str) -> Tensor:
        arguments = ", ".join(f"%x{i}: {each.element}" for i, each in enumerate(inputs))
        region = f"{{ ^bb0({arguments}): {body} weft.yield %y : {element} }}"
        result = self.result(element, dims_of(*inputs) | set(more))
        return self.emit(f"map({names(inputs)})", inputs, result, region)

    def iota(self, dim: str) -> Tensor:
        result = self.result("i32", [dim])
        self.lines.append(f"{result.name} = weft.iota : {result.type}")
        return result

    def other(self) -> Tensor:
        return self.rng.choice(self.reals)

    def any_dim(self) -> str:
        return self.rng.choice(FIXED + PER_EXAMPLE)

    def some_dims(self, *tensors: Tensor) -> list[str]:
        dims = sorted(dims_of(*tensors))
        return self.rng.sample(dims, min(self.rng.randint(1, MAX_RANK), len(dims)))

    def along(self, x: Tensor, *dims: str) -> Tensor:
        """A bounded function of `x` that also varies along `dims`."""
        draw = self.emit(
            f"random %key site {len(self.lines)}", [self.key], self.result("f32", set(dims))
        )
        return self.map([x, draw], "f32", "%s = arith.addf %x0, %x1 : f32 %y = math.tanh %s : f32")

    def index(self) -> Tensor:
        terms = [self.iota(self.any_dim()), self.rng.choice([self.ids, self.iota(self.any_dim())])]
        self.rng.shuffle(terms)
        op = self.rng.choice(["addi", "subi", "subi", "minsi"])
        return self.map(terms, "i32", f"%y = arith.{op} %x0, %x1 : i32")

    def mask(self, dim: str) -> Tensor:
        return self.map([self.iota(dim), self.ids], "i1", "%y = arith.cmpi slt, %x0, %x1 : i32")

    def elementwise(self, x: Tensor) -> Tensor:
        op = self.rng.choice(["addf", "subf", "mulf"])
        return self.map([x, self.other()], "f32", f"%y = arith.{op} %x0, %x1 : f32")

    def broadcast(self, x: Tensor) -> Tensor:
        body = "%one = arith.constant 1.0 : f32 %y = arith.mulf %x0, %one : f32"
        return self.map([x], "f32", body, self.any_dim())

    def reduce(self, x: Tensor) -> Tensor:
        return self.emit(f"reduce sum {x.name}", [x], self.result("f32", self.some_dims(x)))

    def contract(self, x: Tensor) -> Tensor:
        factors = [x] + [self.other() for _ in range(self.rng.randint(1, 2))]
        result = self.result("f32", self.some_dims(*factors))
        return self.emit(f"contract {names(factors)}", factors, result)

    def gather(self, x: Tensor) -> Tensor:
        dim, at = self.rng.choice(x.dims), self.index()
        result = self.result("f32", (set(x.dims) - {dim}) | set(at.dims))
        return self.emit(f"gather {x.name}[{dim}] at {at.name} or_zero", [x, at], result)

    def join(self, x: Tensor) -> Tensor:
        pieces = [self.along(x, "past"), self.along(self.rows)]
        if dims_of(x) & {"seq", "key"}:
            pieces = [self.along(self.reals[1], "past"), self.along(self.reals[2], "seq")]
        result = self.result("f32", (dims_of(*pieces) - {"past", "seq"}) | {"key"})
        return self.emit(f"join key of [past, seq] {names(pieces)}", pieces, result)

    def softmax(self, x: Tensor) -> Tensor:
        dim = self.rng.choice(x.dims)
        visible = self.mask(dim)
        result = self.result("f32", dims_of(x, visible))
        return self.emit(f"softmax {x.name} over {dim} where {visible.name}", [x, visible], result)

    def attention(self, x: Tensor) -> Tensor:
        key = self.rng.choice(x.dims)
        operands = [x, self.along(self.rng.choice(self.reals[:4]), key), self.mask(key)]
        result = self.result("f32", dims_of(*operands) - {key})
        text = f"attention {names(operands[:2])} over {key} where {operands[2].name}"
        return self.emit(text, operands, result)

    def grow(self) -> None:
        steps = [self.elementwise, self.broadcast, self.reduce, self.contract, self.gather]
        steps += [self.gather, self.join, self.softmax, self.attention]
        x = self.rng.choice(steps)(self.reals[-1])
        if len(x.dims) > MAX_RANK:
            x = self.reduce(x)
        if not x.dims or self.rng.choice([True, False]):
            x = self.along(x, self.rng.choice(x.dims or FIXED))
        self.reals.append(x)

    def text(self, name: str) -> str:
        y = self.along(self.reals[-1])
        return "\n  ".join(
            [
                f'func.func @{name}(%key: {self.key.type} {{weft.source = "example_key"}},',
                f"%ids: {self.ids.type}, %rows: {self.rows.type})",
                f'-> ({y.type} {{weft.name = "y"}}) attributes {{weft.differentiate = "y"}} {{',
                *self.lines,
                f"return {y.name} : {y.type}\n}}",
            ]
        )


def main() -> None:
    seed, count = map(int, sys.argv[1:])
    rng = random.Random(seed)
    print("weft.dim seq\nweft.dim past")
    print("weft.dim key is affine_map<(past, seq) -> (past + seq)> [past, seq]")
    for name, dims in PARAMETERS.items():
        parameter = Tensor(name, "f32", tuple(dims))
        print(f"weft.global parameter @{name} : {parameter.type}")
        print(f"weft.global gradient @d{name} of @{name} : {parameter.type}")
    for index in range(count):
        function = Function(rng)
        for _ in range(OPS_PER_FUNCTION):
            function.grow()
        print(function.text(f"random{index}"))


if __name__ == "__main__":
    main()
