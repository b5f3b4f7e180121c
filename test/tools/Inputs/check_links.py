"""Reports broken relative links and anchors in the manual, and pages that the README omits."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors_of(page: Path) -> Iterator[str]:
    """As GitHub spells them: a heading that repeats gets a number."""
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links_of(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each relative link, its file and its anchor."""
    text = re.sub(r"`[^`]*`", "", prose_of(page))
    for link in re.findall(r"\]\(([^\s):]+)\)", text):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def faults_under(root: Path) -> Iterator[str]:
    readme, manual = root / "README.md", sorted(root.glob("docs/**/*.md"))
    for page in [readme, root / "CHANGELOG.md", *manual]:
        for link, target, anchor in links_of(page):
            if not target.exists():
                yield f"{page.relative_to(root)}: {link} names no file"
            elif anchor and target.suffix == ".md" and anchor not in anchors_of(target):
                yield f"{page.relative_to(root)}: {link} names no heading"
    listed = {target for _, target, _ in links_of(readme)}
    for page in manual:
        if page not in listed:
            yield f"README.md does not list {page.relative_to(root)}"


if __name__ == "__main__":
    sys.exit("\n".join(faults_under(Path(sys.argv[1]).resolve())) or None)
