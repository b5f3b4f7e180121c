"""Writes and prints small checkpoint folders for the tests of `weft import`.

folder.py write FOLDER CONFIG_JSON NAME:DTYPE:SHAPE[:FIRST]...   elements count up from FIRST
folder.py print FOLDER
"""

import json
import math
import struct
import sys
from pathlib import Path

ENCODERS = {
    "F32": lambda value: struct.pack("<f", value),
    "F16": lambda value: struct.pack("<e", value),
    "BF16": lambda value: struct.pack("<f", value)[2:],
}
DECODERS = {
    "F32": lambda data: struct.iter_unpack("<f", data),
    "F16": lambda data: struct.iter_unpack("<e", data),
    "BF16": lambda data: (
        struct.unpack("<f", b"\0\0" + h) for (h,) in struct.iter_unpack("2s", data)
    ),
}


def write(folder: Path, config: str, tensors: list[str]) -> None:
    header = {}
    data = b""
    for tensor in tensors:
        name, dtype, sizes, *rest = tensor.split(":")
        shape = [int(size) for size in sizes.split("x")]
        first = float(rest[0]) if rest else 0
        start = len(data)
        data += b"".join(ENCODERS[dtype](first + i) for i in range(math.prod(shape)))
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    folder.mkdir(exist_ok=True)
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    (folder / "config.json").write_text(config)


def show(folder: Path) -> None:
    print(json.dumps(json.loads((folder / "config.json").read_text()), sort_keys=True))
    contents = (folder / "weights.safetensors").read_bytes()
    end = 8 + struct.unpack_from("<Q", contents)[0]
    header = json.loads(contents[8:end])
    del header["__metadata__"]
    for name, entry in sorted(header.items()):
        first, last = entry["data_offsets"]
        values = DECODERS[entry["dtype"]](contents[end + first : end + last])
        print(name, entry["dtype"], entry["shape"], *(f"{value:g}" for (value,) in values))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
    else:
        show(Path(sys.argv[2]))
