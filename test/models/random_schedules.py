"""Random legal schedules of the examples, at tiny sizes, against the interpreter.

    python test/models/random_schedules.py FIRST END

runs the seeds from FIRST up to END, and prints what went wrong with each that fails.
"""

import json
import math
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WEFT = ROOT / "build/bin/weft"
TOLERANCE = 1e-4
LAYER = "layers=1 width=24 head=2 depth=12 inner=40 vocab=50"
# At their usual first values, attention is nearly uniform, and would hide a wrong score.
SHARP = f"{LAYER} deviation=0.3"
FIELD = "label=10 channel=3"

Fingerprint = dict[str, list[float]]


@dataclass(frozen=True)
class Subject:
    example: str
    step: str
    defines: str
    sizes: str | None = None
    """For examples that are all alike. Without them the examples have unequal lengths."""
    trains: bool = False

    def command(self, verb: str, *arguments: str | Path) -> list[str | Path]:
        defines = [f"-D{define}" for define in self.defines.split()]
        source = ROOT / f"examples/{self.example}.weft"
        return [WEFT, verb, source, "--only", self.step, *defines, *arguments]

    @property
    def functions(self) -> str:
        return f"{self.step}.gradient,{self.step}.update" if self.trains else self.step


SUBJECTS = [
    Subject("xlnet", "encode", f"{SHARP} one_way=true"),
    Subject("probabilistic_transformer", "tag", FIELD, "seq=11 vocab=30 tag=9", trains=True),
    Subject("xlnet", "pretrain", f"{SHARP} layers=2", "seq=19 past=9 target=5", trains=True),
    Subject("bert", "encode", SHARP),
    Subject("gpt2", "pretrain", SHARP, "seq=21", trains=True),
    Subject("transformer_xl", "score", f"{LAYER} cut1=20 cut2=35", "seq=23 past=10"),
    Subject("probabilistic_tagger", "tagger", f"{FIELD} rank=9 scores=uv", "seq=13 vocab=30 tag=9"),
    Subject("chain_crf", "tag", "sweeps=2", "seq=17 vocab=30 tag=11", trains=True),
    Subject("grid_crf", "denoise", "sweeps=2", "row=9 column=19"),
    Subject(
        "transformer_baseline",
        "classifier",
        "layers=1 width=24 head=2 depth=12 inner=40",
        "seq=18 vocab=30 class=3",
    ),
    Subject("schedules/feed_forward", "feed", "width=24 inner=40", "seq=37"),
    Subject("schedules/decoding", "attend", "head=3 depth=20", "seq=5 key=300"),
    Subject("mixtral", "forward", f"{LAYER} group=2 expert=3", "seq=23 past=9"),
    Subject("image_classifier", "classify", "edge=5 part=7", sizes="", trains=True),
]


def output_of(command: list[str | Path], text: str = "") -> str:
    result = subprocess.run(
        command, input=text, capture_output=True, text=True, check=False, timeout=600
    )
    assert result.returncode == 0, f"{' '.join(map(str, command))}\n{result.stderr}"
    return result.stdout


def unequal_examples() -> str:
    draw = random.Random(0)
    return "".join(
        json.dumps(
            {
                "tokens": [draw.randrange(50) for _ in range(length)],
                "segments": [draw.randrange(2) for _ in range(length)],
            }
        )
        + "\n"
        for length in (37, 1, 14)
    )


def fingerprint(subject: Subject, verb: str, *flags: str | Path) -> Fingerprint:
    bench = ["bench", subject.step, "--batch", "3", "--threads", "2", "--warmup", "0"]
    bench += ["--repeat", "1", "--json", "--fingerprint"]
    sizes = subject.sizes
    bench += ["--data", "-"] if sizes is None else [f"--size={size}" for size in sizes.split()]
    report = output_of(subject.command(verb, *flags, "--", *bench), unequal_examples())
    return json.loads(report)["fingerprint"]


@cache
def interpreted(subject: Subject) -> Fingerprint:
    return fingerprint(subject, "interpret")


def assert_same(found: Fingerprint, expected: Fingerprint) -> None:
    largest = max(norm for norm, *_ in expected.values())
    assert largest > 0
    assert found.keys() == expected.keys()
    for name, (norm, *sums) in expected.items():
        distance = math.dist(found[name][1:], sums)
        allowed = TOLERANCE * max(norm, largest / 1000)
        assert distance <= allowed, f"{name} is off by {distance:.2e}, and its norm is {norm:.2e}"


def check_seed(seed: int, folder: Path) -> None:
    subject = SUBJECTS[seed % len(SUBJECTS)]
    schedule = folder / f"{seed}.schedule"
    drawing = ["--in", subject.functions, "--random", str(seed), "--changes", "2", "-o", schedule]
    output_of(subject.command("schedule", *drawing))
    assert_same(fingerprint(subject, "run", "--schedule", schedule), interpreted(subject))


def main(first: int, end: int) -> int:
    folder = Path(tempfile.mkdtemp(prefix="schedules-"))
    failures = 0
    for seed in range(first, end):
        try:
            check_seed(seed, folder)
            (folder / f"{seed}.schedule").unlink()
        except AssertionError as error:
            failures += 1
            print(f"{folder}/{seed}.schedule: {error}", flush=True)
    if failures == 0:
        folder.rmdir()
    print(f"{end - first - failures} of {end - first} match the interpreter")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
