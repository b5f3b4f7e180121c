"""Groups C++ files into units for clang-tidy, and prints the units' paths.

clang-tidy spends nine seconds on MLIR's headers in each file that it is given, and little on the
rest. So it reads the files of a folder that are compiled alike as one unit.
"""

import json
import re
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path

BUILD = Path("build").resolve()
UNITS = BUILD / "lint"


def flags_of(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    return tuple(words[: words.index("-o")])


def sources_in(compiled: Path) -> list[Path]:
    """The build may have made a unit of its own from several."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return list(map(Path, re.findall(r'#include "(.*)"', compiled.read_text())))


def main() -> None:
    wanted = {Path(name).resolve() for name in sys.argv[1:]}
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        for file in sources_in(Path(entry["file"])):
            if file in wanted:
                wanted.remove(file)
                groups[file.parent, flags_of(entry["command"])].append(file)
    if wanted:
        sys.exit(f"no target builds {', '.join(map(str, sorted(wanted)))}")

    shutil.rmtree(UNITS, ignore_errors=True)
    UNITS.mkdir()
    commands: list[dict[str, object]] = []
    for (folder, flags), files in sorted(groups.items(), key=lambda group: -len(group[1])):
        unit = UNITS / f"{folder.name}-{len(commands)}.cpp"
        unit.write_text("".join(f'#include "{file}" // NOLINT\n' for file in files))
        commands.append(
            {"directory": str(BUILD), "file": str(unit), "arguments": [*flags, "-c", str(unit)]}
        )
        print(unit)
    (UNITS / "compile_commands.json").write_text(json.dumps(commands))


if __name__ == "__main__":
    main()
