"""The model for tests of the runtime, which need a compiled program and care little which."""

import random
from collections.abc import Sequence
from pathlib import Path

from programs import Example

SOURCE = Path(__file__).with_suffix(".weft")
VOCAB = 37


def random_examples(lengths: Sequence[int]) -> list[Example]:
    generator = random.Random(0)
    return [
        {name: generator.choices(range(VOCAB), k=length) for name in ["tokens", "following"]}
        for length in lengths
    ]
