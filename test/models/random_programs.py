"""Random well-typed programs: compiled against interpreted, and gradients against differences.

    python test/models/random_programs.py FIRST END

runs the files with the seeds from FIRST up to END, of ten programs each.
"""

import json
import math
import random
import shutil
import struct
import sys
import tempfile
from array import array
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from random_schedules import WEFT, output_of

PROGRAMS = 10
TOLERANCE = 1e-4
SIZES = [1, 2, 3, 5, 8, 17, 33]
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
# Each keeps its values near 1, where a tolerance means something.
UNARY = [
    "tanh({0})",
    "sin({0})",
    "cos(2 * {0})",
    "erf({0})",
    "exp(tanh({0}))",
    "log(1 + {0} ** 2)",
    "sqrt(1 + {0} * {0})",
    "rsqrt(2 + sin({0}))",
    "gelu({0})",
    "-{0}",
]
BINARY = ["({0} + {1}) / 2", "tanh({0}) * {1}", "{0} - {1} / 3", "{0} / (2 + cos({1}))"]
MASKS = ["true", "seq' <= seq", "seq' != seq", "abs(seq - seq') < 3", "tokens[seq: seq'] > 1"]


@dataclass(frozen=True)
class Tensor:
    name: str
    dims: frozenset[str]


class Writer:
    """Each rule gives an expression and its dimensions, or None if `x` does not suit it."""

    def __init__(self, draw: random.Random) -> None:
        self.draw = draw
        self.lines = ["h = x + table[vocab: tokens]"]
        self.parameters = [Tensor(name, frozenset(dims)) for name, dims in PARAMETERS.items()]
        self.tensors = [Tensor("h", frozenset(["seq", "a"]))]

    def pick(self, options):
        options = sorted(options, key=lambda option: getattr(option, "name", option))
        return self.draw.choice(options) if options else None

    def others(self, fits):
        usable = [each for each in self.parameters if not each.dims & {"vocab", "reach"}]
        return self.pick(each for each in self.tensors + usable if fits(each))

    def unary(self, x):
        return self.draw.choice(UNARY).format(x.name), x.dims

    def binary(self, x):
        y = self.others(lambda y: y.dims <= x.dims or y.dims >= x.dims)
        names = self.draw.sample([x.name, y.name], 2)
        return self.draw.choice(BINARY).format(*names), x.dims | y.dims

    def choose(self, x):
        y, dim = self.others(lambda y: y.dims <= x.dims), self.pick(x.dims)
        condition = "tokens % 2 == 0" if dim == "seq" else f"{dim} % 3 != 1"
        return dim and (f"select({condition}, {x.name}, {y.name})", x.dims)

    def product(self, x):
        y = self.others(lambda y: y.dims & x.dims)
        if not y:
            return None
        shared = sorted(x.dims & y.dims)
        summed = self.draw.sample(shared, self.draw.randint(1, len(shared)))
        over = ", ".join(summed)
        count = " * ".join(f"(1 + size({dim}))" for dim in summed)
        text = f"tanh(dot({x.name}, {y.name}, {over}) / sqrt({count}))"
        return text, (x.dims | y.dims) - set(summed)

    def reduce(self, x):
        dim = self.pick(x.dims)
        kinds = ["sum({0}, {1}) / (1 + size({1}))", "mean({0}, {1}, where: {1} % 2 == 0)"]
        kinds += ["max({0} + {1} / 7, {1})", "min({0} - {1} / 7, {1})"] if dim in FIXED else []
        return dim and (f"sin({self.draw.choice(kinds).format(x.name, dim)})", x.dims - {dim})

    def softmax(self, x):
        dim = self.pick(x.dims)
        where = self.draw.choice(["", f", where: {dim} != 1"])
        return dim and (f"softmax({x.name}, {dim}{where})", x.dims)

    def normalize(self, x):
        dim = self.pick(x.dims & set(FIXED))
        centred = f"({x.name} - mean({x.name}, {dim}))"
        return dim and (f"{centred} * rsqrt(mean({centred} ** 2, {dim}) + 0.1)", x.dims)

    def shift(self, x):
        dim = self.pick(x.dims)
        index = self.draw.choice(["{0} + 1", "{0} - 2", "last({0}) - {0}", "{0} // 2", "2 * {0}"])
        return dim and (f"({x.name}[{dim}: {index.format(dim)}] else 0) + gain", x.dims)

    def look_up(self, x):
        dim = self.pick(x.dims & set(FIXED))
        return dim and (f"{x.name}[{dim}: tokens % size({dim})]", x.dims - {dim} | {"seq"})

    def rename(self, x):
        dim = self.pick(x.dims & {"seq", "a", "seq'", "a'"})
        if not dim:
            return None
        twin = dim[:-1] if dim.endswith("'") else dim + "'"
        if twin in x.dims and self.draw.random() < 0.5:
            return f"{x.name}[{dim}: {twin}, {twin}: {dim}]", x.dims
        return f"{x.name}[{dim}: {twin}]", x.dims - {dim} | {twin}

    def spread(self, x):
        dim = self.pick({"seq", *FIXED} - x.dims)
        return dim and (f"broadcast({x.name}, {dim}) * cos({dim})", x.dims | {dim})

    def pair(self, x):
        dim = self.pick(x.dims & set(FIXED))
        if not dim or "seq" not in x.dims or "seq'" in x.dims:
            return None
        text = f"tanh(dot({x.name}, {x.name}[seq: seq'], {dim}) / size({dim}))"
        return text, x.dims - {dim} | {"seq'"}

    def attend(self, x):
        dim = self.pick(x.dims & set(FIXED))
        if not dim or "seq" not in x.dims or "seq'" in x.dims:
            return None
        keys = self.others(lambda y: y.dims == x.dims)
        scores = f"dot({x.name}, {keys.name}[seq: seq'], {dim}) / sqrt(size({dim}))"
        if dim == "b" and self.draw.random() < 0.7:
            scores += f" + dot({x.name}, near, b)[reach: clamp(seq - seq' + 3, 0, 6)]"
        values = self.others(lambda y: "seq" in y.dims and "seq'" not in y.dims)
        mask = self.draw.choice(MASKS)
        text = f"attention({scores}, {values.name}[seq: seq'], over: seq', where: {mask})"
        return text, x.dims - {dim} | values.dims

    def join(self, x):
        if "a" not in x.dims or "b" in x.dims:
            return None
        joined = f"softmax(join(both, {x.name}, bias), both)"
        return f"{joined}[both: a + size(b)]", x.dims

    def subset(self, x):
        if "seq" not in x.dims:
            return None
        name = f"some{len(self.tensors)}"
        self.lines.append(f"dim {name} = seq where tokens % 3 != 0")
        return f"(sin({x.name}[seq: {name}])[{name}: seq] else 0) - gain", x.dims

    def noise(self, x):
        return x.dims and (f"{x.name} * (0.5 + random({', '.join(sorted(x.dims))}))", x.dims)

    def add_statement(self) -> None:
        rules = [self.unary, self.binary, self.product, self.attend] * 2
        rules += [self.choose, self.reduce, self.softmax, self.normalize, self.shift, self.look_up]
        rules += [self.rename, self.spread, self.pair, self.join, self.subset, self.noise]
        while True:
            x = self.tensors[-1] if self.draw.random() < 0.7 else self.pick(self.tensors)
            made = self.draw.choice(rules)(x)
            if made and len(made[1]) <= MOST_DIMS:
                break
        self.tensors.append(Tensor(f"t{len(self.tensors)}", frozenset(made[1])))
        self.lines.append(f"{self.tensors[-1].name} = {made[0]}")

    def entry(self, name: str) -> str:
        for _ in range(self.draw.randint(2, 6)):
            self.add_statement()
        last = self.tensors[-1]
        dims = self.draw.sample(sorted(last.dims), len(last.dims))
        means = [f"mean(sin({each.name}))" for each in [self.pick(self.tensors), last]]
        return "\n  ".join(
            [
                f"entry {name}(x: [seq, a], tokens: vocab[seq])"
                f" -> (y: [{', '.join(dims)}], loss: []) {{",
                *self.lines,
                f"return {last.name}, {' + '.join(means)}\n}}\n",
            ]
        )


def write_model(draw: random.Random, sizes: dict[str, int], programs: int) -> str:
    fixed = ", ".join(f"{dim} = {size}" for dim, size in sizes.items())
    lines = [
        "use nn (gelu, normal)",
        f"dim {fixed}, vocab = 5, reach = 7, both = a ++ b",
        "dim seq",
    ]
    lines += [
        f"param {name}: [{', '.join(dims)}] ~ normal(0.7)" for name, dims in PARAMETERS.items()
    ]
    return "\n".join([*lines, *(Writer(draw).entry(f"f{index}") for index in range(programs))])


def draw_examples(draw: random.Random, width: int) -> str:
    lengths = [draw.choice(SIZES[3:]), *draw.choices([0, *SIZES], k=2)]
    examples = [
        {
            "x": [[round(draw.uniform(-1, 1), 3) for _ in range(width)] for _ in range(length)],
            "tokens": draw.choices(range(5), k=length),
        }
        for length in lengths
    ]
    return "".join(json.dumps(example) + "\n" for example in examples)


def flatten(value) -> list[float]:
    return [x for item in value for x in flatten(item)] if isinstance(value, list) else [value]


def read_tensors(path: Path) -> dict[str, list[float]]:
    """Without PyTorch, whose import would take longer than a file's programs."""
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    spans = {name: entry["data_offsets"] for name, entry in header.items()}
    return {name: list(array("f", data[start + a : start + b])) for name, (a, b) in spans.items()}


def results(command: list, entry: str, examples: str, gradients: Path) -> dict[str, list[float]]:
    flags = ["call", entry, "--seed=1", "--batch=3", "--threads=2", f"--grad={gradients}"]
    lines = [json.loads(line) for line in output_of([*command, *flags], examples).splitlines()]
    outputs = {name: flatten([line[name] for line in lines]) for name in ["y", "loss"]}
    return outputs | read_tensors(gradients)


def assert_close(found: dict[str, list[float]], expected: dict[str, list[float]], entry: str):
    assert found.keys() == expected.keys()
    for name, wanted in expected.items():
        assert None not in found[name] + wanted, f"{entry}: {name} is not finite"
        errors = [abs(a - b) for a, b in zip(found[name], wanted, strict=True)]
        allowed = TOLERANCE * max([0.01, *map(abs, wanted)])
        assert all(error <= allowed for error in errors), (
            f"{entry}: {name} is off by {max(errors, key=lambda x: (math.isnan(x), x)):.1e}"
        )


def check_seed(seed: int, folder: Path, programs: int = PROGRAMS) -> None:
    draw = random.Random(seed)
    sizes = {dim: draw.choice(SIZES) for dim in FIXED}
    source, module, program = (folder / f"{seed}{suffix}" for suffix in [".weft", ".mlir", ""])
    source.write_text(write_model(draw, sizes, programs))
    examples = draw_examples(draw, sizes["a"])
    output_of([WEFT, "build", source, "--emit=ir", "-o", module])
    options = f"pipeline=weft-prepare sizes=seq:4:1 seed={seed} tolerance={TOLERANCE}"
    for check in [f"preserved={options}", f"gradients={options} samples=2"]:
        output_of([WEFT.with_name("weft-opt"), module, f"--weft-check-{check}"])
    output_of([WEFT, "build", source, "-o", program])
    gradients = program.with_suffix(".safetensors")
    for entry in (f"f{index}" for index in range(programs)):
        interpreter = [WEFT, "interpret", source, f"--only={entry}", "--"]
        expected = results(interpreter, entry, examples, gradients)
        assert_close(results([program], entry, examples, gradients), expected, entry)
    program.unlink()


def fault_of(seed: int, folder: Path) -> str:
    try:
        check_seed(seed, folder)
    except AssertionError as error:
        print(f"{folder}/{seed}.weft: {error}", flush=True)
        return str(error)
    return ""


def main(first: int, end: int) -> int:
    folder, files = Path(tempfile.mkdtemp(prefix="programs-")), end - first
    with ProcessPoolExecutor() as pool:
        failures = sum(map(bool, pool.map(fault_of, range(first, end), [folder] * files)))
    if failures == 0:
        shutil.rmtree(folder)
    print(f"{files - failures} of {files} files agree, with {PROGRAMS} programs in each")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
