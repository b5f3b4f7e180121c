# lit defines `config` before it runs this file.
# ruff: noqa: F821

import os
from pathlib import Path

import lit.formats

source = Path(config.weft_source_root)
build = Path(config.weft_build_root)

config.name = "Weft"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".weft", ".test"]
config.excludes = ["1", "2", "3", "4", "Inputs", "fuzz", "models"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")
config.substitutions.append(("%{root}", str(source)))
config.substitutions.append(("%{binaries}", str(build)))
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), config.llvm_tools, config.environment["PATH"]]
)
config.environment["XDG_CACHE_HOME"] = str(build / "test-cache")
if "ASAN_OPTIONS" in os.environ:
    config.environment["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"]
if config.has_googletest:
    config.available_features.add("googletest")
