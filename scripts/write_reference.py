#!/usr/bin/python3
"""Writes ops.md and passes.md from the TableGen definitions."""

import argparse
import json
import subprocess
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LLVM = "/usr/lib/llvm-22"
PAGES = "docs/internals"

OP_FAMILIES = {
    "ProgramOps.td": "Program",
    "CoreOps.td": "Core",
    "LoopOps.td": "Loops",
    "SequenceOps.td": "Sequence",
    "MeanFieldOps.td": "Mean field",
    "KernelOps.td": "Kernel",
    "HostOps.td": "Host",
}
PASS_FOLDERS = {
    "dialect/Transforms": "Preparing a model",
    "dialect/Fusion": "Making kernels",
    "lowering": "Scheduling",
    "lowering/Linalg": "Exporting",
    "dialect/Interpreter": "Testing",
}
NOTICE = "<!-- scripts/write_reference.py writes this page. Edit the .td files, and run it. -->"

Record = dict[str, Any]


class Definitions:
    """The records of a TableGen file and of all that it includes."""

    def __init__(self, path: str) -> None:
        command = [f"{LLVM}/bin/llvm-tblgen", "--dump-json", f"-I{LLVM}/include", "-I.", path]
        dump = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE)
        self.records: dict[str, Record] = json.loads(dump.stdout)

    def __getitem__(self, reference: Record) -> Record:
        return self.records[reference["def"]]

    def of_class(self, name: str) -> list[Record]:
        """In the order of their lines."""
        instances = (self.records[each] for each in self.records["!instanceof"][name])
        return sorted(instances, key=lambda record: place_of(record)[1])


def place_of(record: Record) -> tuple[str, int]:
    file, line = record["!locs"][0].split(":")
    return file, int(line)


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    titles = list(header)
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def link_to(name: str) -> str:
    return f"[`{name}`](#{name.replace('.', '')})"


def describe(name: str, record: Record) -> Iterator[str]:
    yield f"### {name}"
    yield record["summary"] + "."
    yield textwrap.dedent(record["description"]).strip()


def spell_argument(name: str, constraint: Record) -> str:
    classes = constraint["!superclasses"]
    if "Variadic" in classes:
        return f"`{name}` (any number)"
    is_optional = "Optional" in classes or constraint.get("isOptional")
    return f"`{name}` (optional)" if is_optional else f"`{name}`"


def spell_signature(op: Record, definitions: Definitions) -> str:
    groups: dict[str, list[str]] = {"Operands": [], "Attributes": [], "Results": []}
    for field, title in [("arguments", "Operands"), ("results", "Results")]:
        for reference, name in op[field]["args"]:
            constraint = definitions[reference]
            group = "Attributes" if "Attr" in constraint["!superclasses"] else title
            groups[group].append(spell_argument(name, constraint))
    return " ".join(f"{title}: {', '.join(names)}." for title, names in groups.items() if names)


def page_of_ops() -> Iterator[str]:
    definitions = Definitions("dialect/IR/WeftOps.td")
    host = Definitions("lowering/Host/HostOps.td")
    families: dict[str, dict[str, Record]] = {title: {} for title in OP_FAMILIES.values()}
    for dialect, own in [("Weft", definitions), ("Host", host)]:
        for op in own.of_class(f"{dialect}_Op"):
            families[OP_FAMILIES[place_of(op)[0]]][f"{dialect.lower()}.{op['opName']}"] = op

    yield "# Ops"
    yield NOTICE
    yield "These are the ops of [the weft dialect](dialect.md). The numbered lines are verified."
    yield textwrap.dedent(definitions.records["Weft_Dialect"]["description"]).strip()
    rows = ([title, ", ".join(map(link_to, ops))] for title, ops in families.items())
    yield table(["Family", "Ops"], rows)
    for title, ops in families.items():
        yield f"## {title}"
        if title == "Host":
            yield textwrap.dedent(host.records["Host_Dialect"]["description"]).strip()
        for name, op in ops.items():
            yield from describe(name, op)
            yield spell_signature(op, host if title == "Host" else definitions)


def row_of_option(option: Record) -> list[str]:
    default = option["defaultValue"].strip('"')
    return [f"`{option['argument']}`", option["description"], default and f"`{default}`"]


def page_of_passes() -> Iterator[str]:
    yield "# Passes"
    yield NOTICE
    yield "Each runs alone in `weft-opt`. [dialect.md](dialect.md#the-order-of-passes) orders them."
    for folder, title in PASS_FOLDERS.items():
        definitions = Definitions(f"{folder}/Passes.td")
        yield f"## {title}"
        yield f"These are in `{folder}/`."
        for each in definitions.of_class("PassBase"):
            yield from describe(each["argument"], each)
            if each["options"]:
                rows = (row_of_option(definitions[option]) for option in each["options"])
                yield table(["Option", "Meaning", "Default"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=ROOT / PAGES, help=f"default: {PAGES}"
    )
    folder = parser.parse_args().folder
    for name, paragraphs in [("ops.md", page_of_ops()), ("passes.md", page_of_passes())]:
        (folder / name).write_text("\n\n".join(filter(None, paragraphs)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
