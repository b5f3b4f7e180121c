"""What `weft import` leaves to Python. A command prints its result, or else the cause of failure.

checkpoints.py download NAME[@REVISION] fetches all but the weights, and prints their folder
checkpoints.py weights NAME FOLDER      fetches the weights of the same commit
checkpoints.py convert FOLDER FILE      turns pytorch_model.bin, or its shards, into safetensors
checkpoints.py chat FOLDER FILE         describes the chat template in the JSON of FILE
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

CONFIGS = ("*config*.json", "modules.json", "chat_template.jinja")
TOKENIZER = ("*.model", "*token*.json", "vocab.txt", "vocab.json", "merges.txt")
SAFETENSORS = ("model*.safetensors", "model.safetensors.index.json", "adapter_model.safetensors")


def fetch(name: str, revision: str, patterns: list[str], *, nested: bool = False) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            name,
            revision=revision or None,
            allow_patterns=patterns,
            ignore_patterns=None if nested else "*/*",
        )
    )


def module_files(folder: Path, name: str, *kinds: str) -> list[str]:
    """Those of this name in the folders of sentence-transformers' modules."""
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.exists() else []
    return [f"{module['path']}/{name}" for module in modules if module["type"].endswith(kinds)]


def download(source: str) -> str:
    name, _, revision = source.partition("@")
    folder = fetch(name, revision, [*CONFIGS, *TOKENIZER])
    if files := module_files(folder, "config.json", "Pooling", "Dense"):
        fetch(name, folder.name, files, nested=True)
    return str(folder)


def download_weights(source: str, snapshot: str) -> str:
    name, folder = source.partition("@")[0], Path(snapshot)
    fetch(name, folder.name, list(SAFETENSORS))
    if not any(folder.glob("*model*.safetensors")):
        fetch(name, folder.name, ["pytorch_model*.bin", "pytorch_model.bin.index.json"])
    if files := module_files(folder, "model.safetensors", "Dense"):
        fetch(name, folder.name, files, nested=True)
    return ""


def convert(folder: str, destination: str) -> str:
    import torch
    from safetensors.torch import save_file

    shards = {"pytorch_model.bin"}
    if not Path(folder, "pytorch_model.bin").exists():
        index = json.loads(Path(folder, "pytorch_model.bin.index.json").read_bytes())
        shards = set(index["weight_map"].values())
    tensors: dict[str, torch.Tensor] = {}
    for shard in sorted(shards):
        if Path(shard).name != shard:
            raise ValueError(f"the shard '{shard}' lies outside the folder")
        loaded = torch.load(Path(folder, shard), map_location="cpu", weights_only=True)
        # Tied tensors share their memory, which safetensors refuses.
        tensors |= {name: tensor.contiguous().clone() for name, tensor in loaded.items()}
    save_file(tensors, destination)
    return ""


def chat(_folder: str, file: str) -> str:
    from chat_templates import describe

    given = json.loads(Path(file).read_bytes())
    return json.dumps(describe(given["template"], given["tokens"]))


COMMANDS: dict[str, tuple[Callable[..., str], str]] = {
    "download": (download, "download it"),
    "weights": (download_weights, "download its weights"),
    "convert": (convert, "convert it"),
    "chat": (chat, "follow its chat template"),
}


def main(command: str, source: str, *rest: str) -> int:
    # An installation has the hub's client and Jinja here, for a Python that lacks them.
    sys.path.append(str(Path(__file__).parents[2] / "lib/weft/python"))
    run, action = COMMANDS[command]
    place = source
    if command == "download":
        # The name may be a mistyped folder.
        place += ": expected a folder with config.json and model.safetensors, or a name on the hub"
    try:
        print(run(source, *rest))
    except ModuleNotFoundError as error:
        print(f"{place}: this needs `{sys.executable} -m pip install {error.name}`, or --python")
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        print(f"{place}: cannot {action}: {cause}")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
