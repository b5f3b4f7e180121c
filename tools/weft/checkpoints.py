"""What `weft import` leaves to Python. A command prints its result, or else the cause of failure.

checkpoints.py download NAME[@REVISION] prints the folder that holds it
checkpoints.py convert FOLDER FILE      turns pytorch_model.bin, or its shards, into safetensors
"""

import json
import sys
from pathlib import Path

CONFIGS = ("config.json", "generation_config.json")
TOKENIZER = ("*.model", "*token*.json", "vocab.txt", "vocab.json", "merges.txt")


def download(source: str) -> str:
    from huggingface_hub import snapshot_download

    name, _, revision = source.partition("@")

    def fetch(*patterns: str) -> Path:
        return Path(
            snapshot_download(
                name,
                revision=revision or None,
                allow_patterns=list(patterns),
                ignore_patterns="*/*",
            )
        )

    folder = fetch(*CONFIGS, "model*.safetensors", "model.safetensors.index.json", *TOKENIZER)
    if not any(folder.glob("model*.safetensors")):
        fetch("pytorch_model*.bin", "pytorch_model.bin.index.json")
    return str(folder)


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


def main(command: str, source: str, *rest: str) -> int:
    # The name may be a mistyped folder.
    place = (
        f"{source}: expected a folder with config.json and model.safetensors, or a name on the hub"
    )
    if command != "download":
        place = source
    try:
        print(download(source) if command == "download" else convert(source, *rest))
    except ModuleNotFoundError as error:
        print(f"{place}: this needs `{sys.executable} -m pip install {error.name}`, or --python")
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        print(f"{place}: cannot {command} it: {cause}")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
