"""Finds the `weft` command. A wheel holds its own."""

import os
import shutil
import sys
from pathlib import Path

from weft._errors import Error

_PREFIX = Path(__file__).with_name("_prefix")


def find_compiler() -> str:
    if _PREFIX.exists():
        if not Path("/proc/self/exe").exists():
            # The loader has no other way to find the libraries beside the compiler.
            os.environ["LD_ORIGIN_PATH"] = str(_PREFIX / "bin")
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
