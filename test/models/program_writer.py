"""Writes random well-typed entries, each statement beside what it means in PyTorch."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional

import oracle
from oracle import axis, only_where, read, rename, total

FIXED = ["a", "b", "c"]
MOST_DIMS = 3
PARAMETERS = {
    "table": ["vocab", "a"],
    "ab": ["a", "b"],
    "cb": ["c", "b"],
    "aa": ["a", "a'"],
    "abc": ["a", "b", "c"],
    "near": ["reach", "b"],
    "bias": ["b"],
    "gain": [],
}
LIBRARY = "argmax, cross_entropy, gelu, gelu_tanh, log_softmax, norm, relu, sigmoid, silu"

SMOOTH = {
    "tanh({0})": torch.tanh,
    "sin({0})": torch.sin,
    "cos(2 * {0})": lambda x: torch.cos(2 * x),
    "erf({0})": torch.erf,
    "exp(tanh({0}))": lambda x: x.tanh().exp(),
    "log(1 + {0} ** 2)": lambda x: (1 + x**2).log(),
    "sqrt(1 + {0} * {0})": lambda x: (1 + x * x).sqrt(),
    "rsqrt(2 + tanh({0}))": lambda x: (2 + x.tanh()).rsqrt(),
    "(1 + {0} ** 4) ** -0.3": lambda x: (1 + x**4) ** -0.3,
    "1.5 ** {0}": lambda x: 1.5**x,
    "gelu({0})": lambda x: x * (1 + torch.erf(x / math.sqrt(2))) / 2,
    "gelu_tanh({0})": lambda x: functional.gelu(x, approximate="tanh"),
    "sigmoid({0})": torch.sigmoid,
    "silu({0})": lambda x: x * x.sigmoid(),
    "-{0}": torch.neg,
    "{0} * stop_gradient({0})": lambda x: x * x.detach(),
}
# Inputs are multiples of a quarter, so these meet their kinks.
KINKED = {
    "abs({0})": torch.abs,
    "relu({0})": torch.relu,
    "maximum({0}, 0)": lambda x: torch.maximum(x, torch.zeros_like(x)),
    "minimum(0.5, {0})": lambda x: torch.minimum(x, torch.full_like(x, 0.5)),
    "clamp({0}, -0.5, 0.75)": lambda x: oracle.clamp(x, -0.5, 0.75),
    "{0} - floor({0})": lambda x: x - x.floor(),
    "{0} + int({0}) % 3": lambda x: (
        x + x.detach().nan_to_num().clamp(-(2**31), 2**31 - 1).long() % 3
    ),
    "{0} + real(bool({0}))": lambda x: x + (x != 0),
    "{0} * ({0} >= 0.25 or not {0} > -0.5)": lambda x: x * ((x >= 0.25) | ~(x > -0.5)),
    "select({0} > 0, sqrt({0}), {0})": lambda x: x.where(
        ~(x > 0), only_where(x > 0, torch.sqrt, x)
    ),
    "select({0} > 0, {0} * log({0}), 0)": lambda x: torch.where(
        x > 0, only_where(x > 0, lambda y: y * y.log(), x), 0
    ),
    "select({0} == 0, 1, tanh({0}) / {0})": lambda x: torch.where(
        x == 0, 1, only_where(x != 0, lambda y: y.tanh() / y, x)
    ),
}
PARTIAL = {
    "log({0})": torch.log,
    "sqrt({0})": torch.sqrt,
    "rsqrt({0})": torch.rsqrt,
    "1 / {0}": lambda x: 1 / x,
    "{0} / {0}": lambda x: x / x,
    "{0} ** 1.5": lambda x: x**1.5,
    "{0} ** -2": lambda x: x**-2,
    "{0} + log(real({0} < 0.5))": lambda x: x + (x < 0.5).to(x.dtype).log(),
    "{0} - log(real({0} > -1))": lambda x: x - (x > -1).to(x.dtype).log(),
}
BINARY = {
    "({0} + {1}) / 2": lambda x, y: (x + y) / 2,
    "tanh({0}) * {1}": lambda x, y: x.tanh() * y,
    "{0} - {1} / 4": lambda x, y: x - y / 4,
    "{0} / (1 + {1} * {1})": lambda x, y: x / (1 + y * y),
    "maximum({0}, {1})": torch.maximum,
    "minimum({0}, {1})": torch.minimum,
    "clamp({0}, {1} - 1, {1})": lambda x, y: oracle.clamp(x, y - 1, y),
    "select({0} < {1}, {0}, -{1})": lambda x, y: torch.where(x < y, x, -y),
    "(1 + abs({0})) ** tanh({1})": lambda x, y: (1 + x.abs()) ** y.tanh(),
}
# Of positions and their number. Those without `else 0` are in range.
INDICES = {
    "{0} + 1] else 0": lambda i, n: i + 1,
    "{0} - 2] else 0": lambda i, n: i - 2,
    "2 * {0}] else 0": lambda i, n: 2 * i,
    "({0} - 3) // 2] else 0": lambda i, n: (i - 3) // 2,
    "last({0}) - {0}]": lambda i, n: n - 1 - i,
    "{0} // 2]": lambda i, n: i // 2,
    "({0} + 2) % size({0})]": lambda i, n: (i + 2) % max(n, 1),
    "maximum({0} - 1, first({0}))]": lambda i, n: (i - 1).clamp(min=0),
    "minimum({0} + 2, last({0}))]": lambda i, n: (i + 2).clamp(max=n - 1),
    "clamp(2 * {0} - 3, 0, last({0}))]": lambda i, n: (2 * i - 3).clamp(0, n - 1),
    "clamp(abs({0} - 2), 0, last({0}))]": lambda i, n: (i - 2).abs().clamp(0, n - 1),
}
WRAPPING = {
    "{0} * 4001 % 7": lambda n: n * 4001 % 7,
    "{0} * {0} > 0": lambda n: n * n > 0,
    "{0} * 3000 // 1500 % 5": lambda n: n * 3000 // 1500 % 5,
    "minimum(maximum({0} * 4096, -2), 2)": lambda n: (n * 4096).clamp(-2, 2),
    "{0} * 500 + {0} * 600 > {0}": lambda n: n * 500 + n * 600 > n,
}
# Of a carry and a row.
STEPS = {
    "tanh({0} + {1})": lambda h, x: (h + x).tanh(),
    "sigmoid({1}) * {0} + {1} / 4": lambda h, x: x.sigmoid() * h + x / 4,
    "0.5 * {0} + sin({1})": lambda h, x: 0.5 * h + x.sin(),
    "cos({1})": lambda h, x: x.cos(),
}
# Of the positions of queries and keys.
MASKS = {
    "true": lambda q, k: torch.tensor(True),
    "{1} <= {0}": lambda q, k: k <= q,
    "{1} < {0}": lambda q, k: k < q,
    "{1} != {0}": lambda q, k: k != q,
    "abs({0} - {1}) < 3": lambda q, k: (q - k).abs() < 3,
    "{1} % 3 != 0": lambda q, k: k % 3 != 0,
}


@dataclass(frozen=True)
class Tensor:
    """`compute` takes the example's tensors, and the positions of each dimension, by name."""

    text: str
    dims: frozenset[str]
    compute: Callable
    # It may be infinite or NaN.
    is_wild: bool = False

    def __call__(self, known):
        return self.compute(known)


def named(name, dims, is_wild=False):
    return Tensor(name, frozenset(dims), lambda known: known[name], is_wild)


def size(known, dim):
    return known[dim].numel()


class Writer:
    """A rule gives an expression's text, dimensions and meaning, or None if `x` does not suit."""

    def __init__(self, draw: random.Random) -> None:
        self.draw = draw
        self.parameters = [
            named(name, dims) for name, dims in PARAMETERS.items() if name not in {"table", "near"}
        ]
        self.lines, self.statements, self.tensors = [], {}, []
        self.is_wild = False
        # The leading statements whose results a float holds exactly.
        self.exact = 1
        self.define(
            "x + table[vocab: tokens]",
            {"seq", "a"},
            lambda v: v["x"] + read(v["table"], "vocab", v["tokens"]),
        )

    def define(self, text, dims, compute):
        name = f"t{len(self.tensors)}"
        self.lines.append(f"{name} = {text}")
        self.statements[name] = compute
        self.tensors.append(named(name, dims, self.is_wild))

    def pick(self, options):
        options = sorted(options, key=lambda option: getattr(option, "text", option))
        return self.draw.choice(options) if options else None

    def entry_of(self, table):
        text = self.pick(table)
        return text, table[text]

    def other(self, fits):
        return self.pick(each for each in self.tensors + self.parameters if fits(each))

    def condition(self, dim):
        if dim == "seq":
            return "tokens % 2 == 0", lambda v: v["tokens"] % 2 == 0
        return f"{dim} % 3 != 1", lambda v: v[dim] % 3 != 1

    def maybe_where(self, dim):
        if self.draw.random() < 0.5:
            return "", lambda v: torch.tensor(True)
        text, mask = self.condition(dim)
        return f", where: {text}", mask

    def apply(self, table, x):
        text, function = self.entry_of(table)
        return text.format(x.text), x.dims, lambda v: function(x(v))

    def smooth(self, x):
        return self.apply(SMOOTH, x)

    def kinked(self, x):
        return self.apply(KINKED, x)

    def partial(self, x):
        self.is_wild = True
        return self.apply(PARTIAL, x)

    def binary(self, x):
        x, y = self.draw.sample([x, self.other(lambda y: y.dims <= x.dims or y.dims >= x.dims)], 2)
        text, function = self.entry_of(BINARY)
        return text.format(x.text, y.text), x.dims | y.dims, lambda v: function(x(v), y(v))

    def choose(self, x, dim):
        y = self.other(lambda y: y.dims <= x.dims)
        text, mask = self.condition(dim)
        return f"select({text}, {x.text}, {y.text})", x.dims, lambda v: x(v).where(mask(v), y(v))

    def product(self, x, dim):
        y = self.other(lambda y: dim in y.dims)
        summed = sorted({dim, self.pick(x.dims & y.dims)})
        return (
            f"dot({x.text}, {y.text}, {', '.join(summed)}) / 4",
            (x.dims | y.dims) - set(summed),
            lambda v: total(x(v) * y(v), *summed) / 4,
        )

    def reduce(self, x, dim):
        where, mask = self.maybe_where(dim)
        text, function = self.entry_of(
            {
                "sum({}) / 4": lambda *given: oracle.masked_sum(*given) / 4,
                "mean({})": oracle.masked_mean,
                "tanh(max({}))": lambda *given: oracle.masked_max(*given).tanh(),
                "tanh(min({}))": lambda y, *rest: (-oracle.masked_max(-y, *rest)).tanh(),
            }
        )
        text = text.format(f"{x.text}, {dim}{where}")
        return text, x.dims - {dim}, lambda v: function(x(v), dim, mask(v))

    def count(self, x):
        def compute(v):
            large = (v["tokens"] * 500000000).double()
            return x(v) + (large.sum() / max(large.numel(), 1) / 1e9).to(x(v).dtype)

        return f"{x.text} + mean(tokens * 500000000) / 1e9", x.dims, compute

    def overflow(self, x, dim):
        """Integers wrap at 32 bits, as PyTorch's int32 does."""
        text, function = self.entry_of(WRAPPING)
        source = "tokens" if dim == "seq" else dim
        number = f"({source} * 900 * 1000)"
        return (
            f"{x.text} + ({text.format(number)}) / 4",
            x.dims,
            lambda v: x(v) + function(v[source].int() * 900000) / 4,
        )

    def softmax(self, x, dim):
        where, mask = self.maybe_where(dim)
        text = f"softmax({x.text}, {dim}{where})"
        return text, x.dims, lambda v: oracle.softmax(x(v), dim, mask(v))

    def entropy(self, x, dim):
        text, mask = self.condition(dim)
        p = f"softmax({x.text}, {dim}, where: {text})"

        def compute(v):
            weights = oracle.softmax(x(v), dim, mask(v))
            return oracle.masked_sum(
                only_where(mask(v), lambda p: p * p.log(), weights), dim, mask(v)
            )

        return f"sum({p} * log({p}), {dim}, where: {text})", x.dims - {dim}, compute

    def library(self, x, dim):
        if dim not in FIXED:
            return None
        along = axis(dim)
        text, keeps, function = self.draw.choice(
            [
                ("log_softmax({0}, {1})", True, lambda y: y.log_softmax(along)),
                (
                    "cross_entropy({0}, 0, {1})",
                    False,
                    lambda y: -y.log_softmax(along).narrow(along, 0, 1),
                ),
                (
                    "{0} + argmax({0}, {1}) / 8",
                    True,
                    lambda y: y + y.argmax(along, keepdim=True) / 8,
                ),
                (
                    "norm({0}, {1})",
                    False,
                    lambda y: torch.linalg.vector_norm(y, dim=along, keepdim=True),
                ),
            ]
        )
        return (
            text.format(x.text, dim),
            x.dims - (set() if keeps else {dim}),
            lambda v: function(x(v)),
        )

    def normalize(self, x, dim):
        def compute(v):
            centred = x(v) - x(v).mean(axis(dim), keepdim=True)
            return centred * ((centred**2).mean(axis(dim), keepdim=True) + 0.1).rsqrt()

        centred = f"({x.text} - mean({x.text}, {dim}))"
        text = f"{centred} * rsqrt(mean({centred} ** 2, {dim}) + 0.1)"
        return (text, x.dims, compute) if dim in FIXED else None

    def shift(self, x, dim):
        text, index = self.entry_of(INDICES)
        return (
            f"{x.text}[{dim}: {text.format(dim)}",
            x.dims,
            lambda v: read(x(v), dim, index(v[dim], size(v, dim))),
        )

    def look_up(self, x, dim):
        return dim in FIXED and (
            f"{x.text}[{dim}: tokens % size({dim})]",
            x.dims - {dim} | {"seq"},
            lambda v: read(x(v), dim, v["tokens"] % size(v, dim)),
        )

    def rename(self, x, dim):
        twin = dim[:-1] if dim.endswith("'") else dim + "'"
        if twin not in oracle.AXES:
            return None
        if twin in x.dims and self.draw.random() < 0.5:
            return (
                f"{x.text}[{dim}: {twin}, {twin}: {dim}]",
                x.dims,
                lambda v: rename(x(v), dim, twin),
            )
        return (
            f"{x.text}[{dim}: {twin}]",
            x.dims - {dim} | {twin},
            lambda v: read(x(v), dim, v[twin]),
        )

    def spread(self, x):
        dim = self.pick({"seq", *FIXED} - x.dims)
        return dim and (
            f"broadcast({x.text}, distinct({dim}, shape({x.text}))) * ({dim} % 3 - 0.5)",
            x.dims | {dim},
            lambda v: x(v) * (v[dim] % 3 - 0.5),
        )

    def pair(self, x, dim):
        return is_sequence(x, dim) and (
            f"dot({x.text}, {x.text}[seq: seq'], {dim}) / 4",
            x.dims - {dim} | {"seq'"},
            lambda v: total(x(v) * rename(x(v), "seq", "seq'"), dim) / 4,
        )

    def mask_for(self, values, query, key):
        """A hidden value that is not finite reaches PyTorch's result, and may not reach Weft's."""
        text, mask = self.entry_of({"true": MASKS["true"]} if values.is_wild else MASKS)
        return text.format(query, key), lambda v: mask(v[query], v[key])

    def attend(self, x, dim):
        if not is_sequence(x, dim):
            return None
        keys = self.other(lambda y: y.dims == x.dims)
        values = self.other(lambda y: "seq" in y.dims and "seq'" not in y.dims)
        where, mask = self.mask_for(values, "seq", "seq'")
        text = f"dot({x.text}, {keys.text}[seq: seq'], {dim}) / 4"
        is_relative = dim == "b" and self.draw.random() < 0.7
        if is_relative:
            text += f" + dot({x.text}, near, b)[reach: clamp(seq - seq' + 3, 0, 6)]"

        def compute(v):
            scores = total(x(v) * rename(keys(v), "seq", "seq'"), dim) / 4
            if is_relative:
                distance = (v["seq"] - v["seq'"] + 3).clamp(0, 6)
                scores = scores + read(total(x(v) * v["near"], "b"), "reach", distance)
            return oracle.attention(scores, rename(values(v), "seq", "seq'"), "seq'", mask(v))

        text = f"attention({text}, {values.text}[seq: seq'], over: seq', where: {where})"
        return text, x.dims - {dim} | values.dims, compute

    def mix(self, x, dim):
        """An attention whose scores and values are any tensors at all."""
        scores, values = self.draw.sample([x, self.other(lambda y: dim in y.dims)], 2)
        where, mask = self.mask_for(values, self.pick(scores.dims), dim)
        return (
            f"attention({scores.text}, {values.text}, over: {dim}, where: {where})",
            (scores.dims | values.dims) - {dim},
            lambda v: oracle.attention(scores(v), values(v), dim, mask(v)),
        )

    def two_streams(self, x, dim):
        if not is_sequence(x, dim) or x.is_wild:
            return None
        stream, sees = self.entry_of({"content": torch.le, "query": torch.lt})
        score, keys = f"score{len(self.lines)}", f"{x.text}[seq: seq']"
        self.lines.append(f"fn {score}(h, at) {{ return dot(h, {keys}, {dim}) / 4 }}")

        def compute(v):
            others = rename(x(v), "seq", "seq'")
            scores = total((x(v) if stream == "content" else -x(v)) * others, dim) / 4
            mask = sees(rename(v["tokens"], "seq", "seq'"), v["tokens"])
            return oracle.attention(scores, others, "seq'", mask)

        arguments = f"{x.text}, -{x.text}, seq, {score}, {keys}, seq'"
        return f"two_stream({arguments}, permutation_mask(tokens, seq')).{stream}", x.dims, compute

    def hide(self, x, dim):
        """Rows that are not finite pass through other operations, and then a mask."""
        if not is_sequence(x, dim) or x.is_wild:
            return None
        text, mask = self.condition("seq")
        spoilt = self.draw.choice(
            ["{0} + log(real({1}))", "{0} / real({1})", "{0} * sqrt(2 * ({1}) - 1)"]
        )
        spoilt = f"({spoilt.format(x.text, text)})"
        y = self.pick(each for each in self.parameters if dim in each.dims)
        projected = f"tanh(dot({spoilt}, {y.text}, {dim}) / 4)"
        dims = (x.dims | y.dims) - {dim}

        def project(v):
            return (total(x(v) * y(v), dim) / 4).tanh()

        def attend(v):
            others = rename(x(v), "seq", "seq'")
            seen = rename(mask(v), "seq", "seq'")
            mixed = oracle.attention(total(x(v) * others, dim) / 4, others, "seq'", seen)
            return mixed.where(mask(v), 0)

        keys = f"{spoilt}[seq: seq']"
        attended = (
            f"attention(dot({spoilt}, {keys}, {dim}) / 4, {keys}, seq', where: ({text})[seq: seq'])"
        )
        return self.draw.choice(
            [
                (f"select({text}, {projected}, 0)", dims, lambda v: project(v).where(mask(v), 0)),
                (
                    f"mean({projected}, seq, where: {text})",
                    dims - {"seq"},
                    lambda v: oracle.masked_mean(project(v), "seq", mask(v)),
                ),
                (
                    f"softmax({projected}, seq, where: {text})",
                    dims,
                    lambda v: oracle.softmax(project(v), "seq", mask(v)),
                ),
                (
                    self.through_subset(projected, text),
                    dims,
                    lambda v: project(v).where(mask(v), 0),
                ),
                (f"select({text}, {attended}, 0)", x.dims, attend),
            ]
        )

    def through_subset(self, expression, condition):
        name = f"some{len(self.lines)}"
        self.lines.append(f"dim {name} = seq where {condition}")
        return f"(-(-{expression})[seq: {name}])[{name}: seq] else 0"

    def subset(self, x):
        if "seq" not in x.dims:
            return None
        text, mask = self.condition("seq")
        return (
            self.through_subset(f"erf({x.text})", text),
            x.dims,
            lambda v: x(v).erf().where(mask(v), 0),
        )

    def join(self, x):
        def compute(v):
            shape = list(x(v).shape)
            shape[axis("a")] = size(v, "b")
            joined = torch.cat([x(v), rename(v["bias"], "b", "a").expand(shape)], axis("a"))
            return read(joined.softmax(axis("a")), "a", v["a"] + size(v, "b"))

        text = f"softmax(join(both, {x.text}, bias), both)[both: a + size(b)]"
        return (text, x.dims, compute) if "a" in x.dims and "b" not in x.dims else None

    def noise(self, x):
        name = f"draw{len(self.lines)}"
        self.lines.append(f"{name} = random(shape({x.text}))")
        return f"{x.text} + floor({name}) + ({name} < 0)", x.dims, x

    def loop(self, x, dim):
        if x.is_wild:
            return None
        carry, rows = (f"{name}{len(self.lines)}" for name in ("carry", "rows"))
        text, step = self.entry_of(STEPS)
        is_reversed, gives_rows = (self.draw.random() < chance for chance in (0.5, 0.7))
        self.lines += [
            f"{carry} = 0 * sum({x.text}, {dim})",
            f"for at in {f'reverse({dim})' if is_reversed else dim} {{",
            f"  {carry} = {text.format(carry, f'{x.text}[{dim}: at]')}",
            f"  {rows}[{dim}: at] = {carry}",
            "}",
        ]

        def compute(v):
            found = list((x(v) + 0 * v[dim]).split(1, axis(dim)))
            held, order = 0 * total(x(v), dim), range(size(v, dim))
            for at in reversed(order) if is_reversed else order:
                found[at] = held = step(held, found[at])
            return torch.cat(found, axis(dim)) if gives_rows else held

        return (rows, x.dims, compute) if gives_rows else (carry, x.dims - {dim}, compute)

    def slope(self, x, dim):
        name = f"by{len(self.lines)}"
        self.lines.append(f"{name} = tanh({x.text})")
        return not x.is_wild and (
            f"grad(sin(sum({name} ** 2, {dim}) / 4), {name})",
            x.dims,
            lambda v: (total(x(v).tanh() ** 2, dim) / 4).cos() * x(v).tanh() / 2,
        )

    def scatter(self, x):
        onto = self.pick(set(FIXED) - x.dims)
        return (
            onto
            and "seq" in x.dims
            and (
                f"scatter({x.text}, tokens % 5, {onto}, seq) / 4",
                x.dims - {"seq"} | {onto},
                lambda v: oracle.masked_sum(x(v), "seq", v["tokens"] % 5 == v[onto]) / 4,
            )
        )

    def add_statement(self) -> None:
        of_tensor = [self.smooth, self.kinked, self.binary] * 3 + [self.partial] * 2
        of_tensor += [self.count, self.spread, self.subset, self.join, self.noise]
        of_dim = [self.product, self.attend, self.reduce, self.shift, self.mix, self.hide] * 2
        of_dim += [self.choose, self.softmax, self.entropy, self.library, self.normalize]
        of_dim += [self.look_up, self.rename, self.pair, self.two_streams, self.overflow]
        of_tensor += [self.scatter]
        of_dim += [self.loop, self.loop, self.loop, self.slope]
        while True:
            # A statement on a parameter begins an expression that all examples share.
            is_first, chance = len(self.tensors) == 1, self.draw.random()
            x = self.pick(self.parameters) if is_first and chance < 0.3 else self.tensors[-1]
            rule, dim = self.draw.choice(of_tensor + of_dim), self.pick(x.dims)
            made = rule(x) if rule in of_tensor else dim and rule(x, dim)
            if made and len(made[1]) <= MOST_DIMS:
                exact = [self.kinked, self.choose, self.shift, self.look_up, self.rename]
                self.exact += self.exact == len(self.tensors) and rule in exact
                return self.define(*made)

    def entry(self, name: str) -> str:
        for _ in range(self.draw.randint(1, 4)):
            self.add_statement()
        y = self.tensors[-1]
        self.layout = self.draw.sample(sorted(y.dims), len(y.dims))
        dims = f"[{', '.join(self.layout)}]"
        # JSON has one null for both infinities and NaN.
        kind = f"select({y.text} == {y.text}, ({y.text} > 3.4028e38) - ({y.text} < -3.4028e38), 2)"
        return "\n  ".join(
            [
                f"entry {name}(x: [seq, a], tokens: vocab[seq])"
                f" -> (y: {dims}, kind: int{dims}, loss: {dims}) {{",
                *self.lines,
                f"return {y.text}, {kind}, {y.text} * ({y.text} + 1)\n}}\n",
            ]
        )

    def evaluate(self, known, error):
        """The entry's results for one example, with a relative error in each rounded statement."""
        known = dict(known)
        for index, (name, compute) in enumerate(self.statements.items()):
            known[name] = compute(known) * (1 if index < self.exact else 1 + error)
        y = oracle.extract(self.tensors[-1](known), self.layout)
        kind = torch.where(y.isnan(), 2, y.isposinf().long() - y.isneginf().long())
        return {"y": y, "kind": kind, "loss": y * (y + 1)}


def is_sequence(x, dim):
    return dim in FIXED and "seq" in x.dims and "seq'" not in x.dims
