"""Turns texts and records into what the commands read."""

import base64
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from weft._commands import Flag
from weft._errors import UsageError

Records = Iterable[Mapping[str, Any]] | Any
"""Dictionaries, a data frame, an Arrow table or a Hugging Face dataset."""


def _data_url(content: bytes) -> str:
    return "data:;base64," + base64.b64encode(content).decode()


def _image_file(image: Any) -> bytes:
    """PNG loses nothing, and has no mode for inks or for other colour spaces."""
    file = io.BytesIO()
    kept = (
        image
        if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
        else image.convert("RGB")
    )
    kept.save(file, "PNG", compress_level=1, exif=image.getexif())
    return file.getvalue()


def _plain(value: Any) -> Any:
    """As JSON can hold it. A missing value is None."""
    if isinstance(value, float):
        return None if math.isnan(value) else (value if math.isfinite(value) else str(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes | bytearray):
        return _data_url(bytes(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "getexif"):
        return _data_url(_image_file(value))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def _rows(records: Any) -> Iterable[Any]:
    if hasattr(records, "itertuples"):
        names = list(records.columns)
        return (
            dict(zip(names, row, strict=True)) for row in records.itertuples(index=False, name=None)
        )
    if hasattr(records, "iter_rows"):
        return (row for row in records.iter_rows(named=True))
    if hasattr(records, "to_batches"):
        return (row for batch in records.to_batches() for row in batch.to_pylist())
    if isinstance(records, Mapping):
        keys = ", ".join(map(str, records))
        raise UsageError(f"expected records, found a mapping of {keys}; give one split, or a frame")
    return (row for row in records)


def are_records(data: object) -> bool:
    """Whether it is data itself, as opposed to paths or texts."""
    if isinstance(data, str | bytes) or not isinstance(data, Iterable | Mapping):
        return hasattr(data, "to_batches")
    return not isinstance(data, Sequence) or not data or isinstance(data[0], Mapping)


def json_lines(records: Records) -> Iterator[str]:
    for number, row in enumerate(_rows(records), 1):
        if not isinstance(row, Mapping):
            raise UsageError(f"record {number} is a {type(row).__name__}; expected a dictionary")
        yield json.dumps(_plain(row)) + "\n"


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def _are_texts(lines: Sequence[str], flags: Mapping[str, Flag]) -> bool:
    """Whether each is a text, where the flags or JSON objects would make them a file's lines."""
    return (
        flags.get("format") in (None, "text", "tokenized")
        and all(flags.get(column) is None for column in ("text", "pair", "label"))
        and not (flags.get("format") is None and all(map(_is_json_object, lines)))
    )


def _as_text(value: Any) -> str:
    """A missing one is empty, and a list of ids is JSON."""
    return "" if value is None else (json.dumps(value) if isinstance(value, list) else str(value))


def as_input(
    lines: str | Iterable[str] | Records, flags: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The text that `predict` reads for these, and its flags."""
    if isinstance(lines, str):
        return lines, dict(flags)
    if isinstance(lines, Mapping):
        raise UsageError("expected texts or records, found one mapping; put a record in a list")
    is_table = any(hasattr(lines, method) for method in ("itertuples", "iter_rows", "to_batches"))
    items = list(_rows(lines)) if is_table else list(lines)
    if items and isinstance(items[0], Mapping):
        return "".join(json_lines(items)), dict(flags)
    texts = [_as_text(_plain(item)) for item in items]
    if _are_texts(texts, flags):
        return "".join(f"{json.dumps(text)}\n" for text in texts), {**flags, "quoted": True}
    return "".join(f"{text}\n" for text in texts), dict(flags)


def parse_lines(printed: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in printed.split("\n") if line]
