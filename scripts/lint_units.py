"""Groups C++ files into units for clang-tidy, and prints the units' paths.

clang-tidy spends nine seconds on MLIR's headers in each file that it is given, and little on the
rest. So it reads the files of a folder that are compiled alike as one unit.
"""

import json
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path

BUILD = Path("build").resolve()
UNITS = BUILD / "lint"
# The largest unit should not keep one core busy after the others are done.
FILES_IN_A_UNIT = 24


def flags_of(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    return tuple(words[: words.index("-o")])


def main() -> None:
    wanted = {Path(name).resolve() for name in sys.argv[1:]}
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if (file := Path(entry["file"])) in wanted:
            wanted.remove(file)
            groups[file.parent, flags_of(entry["command"])].append(file)
    if wanted:
        sys.exit(f"no target builds {', '.join(map(str, sorted(wanted)))}")

    shutil.rmtree(UNITS, ignore_errors=True)
    UNITS.mkdir()
    commands: list[dict[str, object]] = []
    for (folder, flags), files in sorted(groups.items(), key=lambda group: -len(group[1])):
        for start in range(0, len(files), FILES_IN_A_UNIT):
            unit = UNITS / f"{folder.name}-{len(commands)}.cpp"
            members = files[start : start + FILES_IN_A_UNIT]
            unit.write_text("".join(f'#include "{file}" // NOLINT\n' for file in members))
            commands.append(
                {"directory": str(BUILD), "file": str(unit), "arguments": [*flags, "-c", str(unit)]}
            )
            print(unit)
    (UNITS / "compile_commands.json").write_text(json.dumps(commands))


if __name__ == "__main__":
    main()
