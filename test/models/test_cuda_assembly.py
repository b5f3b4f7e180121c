"""What ptxas makes of the kernels, which the stand-in cannot show."""

import json
import re
import sysconfig
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bench.gpu import bundle
from bench.workloads import find_workload
from programs import EXAMPLES, WEFT, attempt, run
from test_gpu import needs_toolkit
from tiers import quick_if

pytestmark = needs_toolkit

NVDISASM = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin/nvdisasm"
ARCHITECTURES = ["sm_80", "sm_90"]
QUICK = ["chain_crf"]
# Of their backward attention. Mixtral's heads are too deep even for the smallest step.
SPILLED_BYTES = {"contrastive_encoder": 64, "mixtral": 128}
# One side of these is the two relations between segments.
SMALL_MATMUL = re.compile(r"Layer\.score(|\.grad|\.grad\(segment_key\)):dot")
# For sm_80, ptxas also leaves some loops by a CALL to a label of the kernel's own.
CALL = re.compile(r"\bCALL\S* (?!`\(\.L_)([^;]*)")


def build_kernels(source: list, folder: Path) -> dict[str, str]:
    """The very text that the driver is given."""
    run(WEFT, "build", *source, "--target=cuda", "-o", folder / "program")
    program, kernels = (folder / "program").read_bytes(), {}
    for found in re.finditer(rb'\{(?:"[ -~]*)?"name":"weft_kernel_[^\0]*', program):
        header, start = json.loads(found[0]), found.end() + 1
        text = zlib.decompress(program[start : start + header["packed_bytes"]]).decode()
        assert re.findall(r"\.entry (\w+)", text) == [header["name"]]
        kernels[header["name"]] = text
    assert kernels
    return kernels


def for_each_architecture(function) -> list:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(function, ARCHITECTURES))


def assemble(kernels: dict[str, str], folder: Path, allowed_bytes: int = 0) -> set[str]:
    """Leaves ARCHITECTURE.cubin in the folder, and returns the kernels that spill more."""
    # As one module, since nvdisasm takes half a second to start.
    starts, bodies = zip(*(text.split(".visible .entry") for text in kernels.values()), strict=True)
    directives = dict.fromkeys(re.findall(r"^\..*\n", "".join(starts), re.MULTILINE))
    (folder / "all.ptx").write_text(".visible .entry".join(["".join(directives), *bodies]))

    def spilling(architecture: str) -> set[str]:
        flags = ["-v", f"-arch={architecture}", "-o", folder / f"{architecture}.cubin"]
        result = attempt("ptxas", *flags, folder / "all.ptx")
        assert result.returncode == 0, result.stderr
        spills = dict(
            re.findall(r"properties for (weft\w+)\n.* (\d+) bytes spill st", result.stderr)
        )
        assert spills.keys() == kernels.keys()
        return {name for name, count in spills.items() if int(count) > allowed_bytes}

    return set.union(*for_each_architecture(spilling))


def disassemble(cubin: Path) -> dict[str, str]:
    listing = run(NVDISASM, "--print-code", "--no-dataflow", cubin)
    _, *parts = re.split(r"^\.text\.(\w+):$", listing, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.fixture(scope="module")
def assembled_kernels():
    """The examples share many of theirs."""
    return set()


@pytest.mark.parametrize(
    ("example", "flags"),
    [
        quick_if(source.stem in QUICK and "bf16" in flags, source.stem, flags)
        for flags in ["--precision=bf16", "--precision=tf32 --no-cublas", "--no-cublas"]
        for source in sorted(EXAMPLES.glob("*.weft"))
        # The others are blocks for those.
        if re.search("^(entry|task) ", source.read_text(), re.MULTILINE)
    ],
)
def test_an_example_links_and_assembles_without_spills(example, flags, assembled_kernels, tmp_path):
    kernels = build_kernels([EXAMPLES / f"{example}.weft", *flags.split()], tmp_path)
    fresh = {name: text for name, text in kernels.items() if text not in assembled_kernels}
    assert not (fresh and assemble(fresh, tmp_path, SPILLED_BYTES.get(example, 0)))
    assembled_kernels.update(fresh.values())


@pytest.mark.exhaustive
@pytest.mark.parametrize("flags", [f"--precision={each}" for each in ["bf16", "tf32", "f32"]])
def test_pretraining_has_no_call_or_spill_and_uses_tensor_cores(flags, tmp_path):
    source = [*bundle.source_of(find_workload("pretrain-base", tiny=False)), *flags.split()]
    plan = run(WEFT, "build", *source, "--target=cuda", "--emit=plan")
    stages = dict(re.findall(r"(weft_kernel_\w+)\(.*# (\S+)", plan))
    kernels = build_kernels(source, tmp_path)
    faults = {f"{stages[name]} spills" for name in assemble(kernels, tmp_path)}

    # What has no PTX is cuBLASLt's.
    matmuls = {name for name, stage in stages.items() if re.search(":(dot|attention)", stage)}
    assert stages.keys() - kernels.keys() < matmuls
    large = {name for name in matmuls & kernels.keys() if not SMALL_MATMUL.match(stages[name])}
    assert large
    for code in for_each_architecture(lambda name: disassemble(tmp_path / f"{name}.cubin")):
        assert code.keys() == kernels.keys()
        faults |= {f"{stages[name]} calls {to}" for name in code for to in CALL.findall(code[name])}
        if flags != "--precision=f32":
            faults |= {f"{stages[name]} has no HMMA" for name in large if "HMMA" not in code[name]}
    assert not faults, "\n".join(sorted(faults))
