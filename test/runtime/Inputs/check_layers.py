"""Fails if the runtime's includes point upward, sideways or in a circle.

Usage: check_layers.py ROOT, where ROOT holds runtime/. The layers are the `weft_add_layer` calls
of its CMake files, and a folder belongs to the first layer that compiles a file of it.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Graph = dict[str, set[str]]

LAYER = re.compile(r"weft_add_layer\((\w+)(?:\s+USES([\w\s]+?))?\s+SOURCES([^)]*)\)")
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<(runtime/[^>]+)>)', re.MULTILINE)


def folder_of(file: str) -> str:
    return str(Path(file).parent)


def read_layers(root: Path) -> tuple[Graph, dict[str, str]]:
    """The layers that each layer uses, and the layer of each folder."""
    uses: Graph = {}
    layer_of: dict[str, str] = {}
    for lists in sorted(root.glob("runtime/**/CMakeLists.txt")):
        for name, used, sources in LAYER.findall(lists.read_text()):
            uses[name] = set(used.split())
            for source in sources.split():
                layer_of.setdefault(folder_of(str(lists.parent.relative_to(root) / source)), name)
    return uses, layer_of


def read_includes(root: Path) -> Graph:
    return {
        str(file.relative_to(root)): {"".join(found) for found in INCLUDE.findall(file.read_text())}
        for file in sorted(root.glob("runtime/**/*"))
        if file.suffix in (".h", ".cpp")
    }


def find_cycle(graph: Graph, kind: str) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter({node: sorted(graph[node]) for node in graph}).prepare()
    except graphlib.CycleError as error:
        yield f"a cycle of {kind}: {' -> '.join(reversed(error.args[1]))}"


def visible_from(layer: str, uses: Graph) -> set[str]:
    return {layer}.union(*(visible_from(used, uses) for used in uses[layer]))


def find_faults(root: Path) -> Iterator[str]:
    uses, layer_of = read_layers(root)
    if cycles := list(find_cycle(uses, "layers")):
        yield from cycles
        return
    includes = read_includes(root)
    folders: Graph = defaultdict(set)
    for file, headers in includes.items():
        folder = folder_of(file)
        if folder not in layer_of:
            yield f"{file} is in no layer"
            continue
        for header in sorted(headers):
            other = layer_of.get(folder_of(header), "no layer")
            if other not in visible_from(layer_of[folder], uses):
                yield f"{file}, of {layer_of[folder]}, includes {header}, of {other}"
            folders[folder] |= {folder_of(header)} - {folder}
    yield from find_cycle(folders, "folders")
    yield from find_cycle(includes, "files")


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]))) or 0)
