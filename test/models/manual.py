"""The code that the manual shows."""

import re

from programs import ROOT


def blocks_of(page: str, language: str) -> list[str]:
    blocks = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S
    )
    assert blocks
    return blocks
