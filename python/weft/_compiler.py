"""Finds the `weft` command. A wheel holds its own."""

import os
import shutil
import sys
from pathlib import Path

from weft._errors import Error

_PREFIX = Path(__file__).with_name("_prefix")


def _check_packages() -> None:
    """Without some of these the compiler cannot even start, to say so itself."""
    lines = (_PREFIX / "share/weft/packages.txt").read_text().splitlines()
    needed = [line.split()[1:] for line in lines if line.startswith("run ")]
    if missing := [package for package, file in needed if not Path(file).exists()]:
        raise Error(
            "Weft needs Debian 12 packages that are missing. With bookworm-security among apt's "
            f"sources, this installs them: sudo apt-get install {' '.join(missing)}"
        )


def find_compiler() -> str:
    if _PREFIX.exists():
        _check_packages()
        return str(_PREFIX / "bin/weft")
    if found := shutil.which("weft"):
        return found
    raise Error("there is no 'weft' on the PATH, and this package was installed without one")


def main() -> None:
    try:
        compiler = find_compiler()
    except Error as error:
        sys.exit(f"error: {error}")
    # `weft import` runs python3, and should find what was installed beside Weft.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.execv(compiler, ["weft", *sys.argv[1:]])
