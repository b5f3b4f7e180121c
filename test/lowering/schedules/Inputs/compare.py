"""Checks the fingerprint of `y` on standard input against that in expected.json."""

import json
import math
import sys
from pathlib import Path

found, expected = (
    json.loads(text)["fingerprint"]["y"]
    for text in [sys.stdin.read(), Path("expected.json").read_text()]
)
assert math.dist(found, expected) < 1e-4 * expected[0], (found, expected)
