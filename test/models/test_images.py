"""Images give the pixels that Pillow does, however they were saved."""

import io
import struct
import subprocess
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from readers import reader


def photo(width: int, height: int, mode: str = "RGB") -> Image.Image:
    draws = np.random.default_rng([width, height])
    coarse = Image.fromarray(draws.integers(0, 256, (5, 7, 3), np.uint8))
    smooth = np.array(coarse.resize((width, height), Image.BICUBIC), int)
    noisy = np.clip(smooth + draws.integers(-40, 40, smooth.shape), 0, 255)
    return Image.fromarray(noisy.astype(np.uint8)).convert(mode)


def saved(image: Image.Image, kind: str, **options) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned(kind: str, orientation: int) -> bytes:
    exif = Image.Exif()
    exif[0x112] = orientation
    return saved(photo(31, 20), kind, exif=exif)


def as_seen(content: bytes) -> Image.Image:
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    if image.mode == "I;16":
        return Image.fromarray((np.array(image) >> 8).astype(np.uint8)).convert("RGB")
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def image_reader(folder, sizes: str, arguments: str = "", colours: int = 3):
    task = reader(
        folder,
        f"dim {sizes}\ndim colour = {colours}",
        f'pixels = image_field("image", down, across, colour{arguments})\n'
        "predict pixels: int(pixels * 255 + 0.5)",
        loss="mean(pixels)",
    )
    task.train(task.write("first.png", saved(photo(40, 30), "PNG")))
    return task


def pixels_of(task, files: dict[str, bytes]) -> list[np.ndarray]:
    for name, content in files.items():
        task.write(f"images/{name}", content)
    answers = {
        answer["file"].rsplit("/")[-1]: answer["pixels"]
        for answer in task.predict(task.folder / "images", "--threads=3")
    }
    return [np.array(answers[name]) for name in files]


def test_every_way_to_save_an_image_gives_what_a_viewer_shows(tmp_path):
    clear = photo(31, 20, "RGBA")
    clear.putalpha(photo(31, 20, "L"))
    files = {
        **{f"{mode}.jpg": saved(photo(31, 20, mode), "JPEG") for mode in ("RGB", "L", "CMYK")},
        "progressive.JPEG": saved(photo(31, 20), "JPEG", progressive=True),
        "misnamed.jpg": saved(photo(31, 20), "PNG"),
        **{f"{mode}.png": saved(photo(31, 20, mode), "PNG") for mode in ("1", "L", "P", "RGB")},
        "clear.png": saved(clear, "PNG"),
        "clear-grey.png": saved(clear.convert("LA"), "PNG"),
        "clear-palette.png": saved(
            photo(31, 20, "P"), "PNG", transparency=photo(31, 20, "P").getpixel((0, 0))
        ),
        "deep.png": saved(Image.fromarray(np.array(photo(31, 20, "L"), np.uint16) * 257), "PNG"),
        **{
            f"{turn}.{kind}": turned(kind, turn) for kind in ("jpeg", "png") for turn in range(1, 9)
        },
    }
    for name, found in zip(
        files, pixels_of(image_reader(tmp_path, "down, across"), files), strict=True
    ):
        np.testing.assert_allclose(
            found, as_seen(files[name]), atol=int("clear" in name), err_msg=name
        )


SIZES = [(97, 61), (61, 97), (24, 24), (9, 14), (300, 17), (1, 1), (41, 28)]


@pytest.mark.parametrize("kind", ["box", "bilinear", "bicubic", "lanczos"])
def test_stretching_gives_pillows_bytes(tmp_path, kind):
    mode = "L" if kind == "box" else "RGB"
    task = image_reader(
        tmp_path, "down = 24, across = 20", f', fit: "stretch", filter: "{kind}"', len(mode)
    )
    files = {f"{size}.png": saved(photo(*size), "PNG") for size in SIZES}
    for size, found in zip(SIZES, pixels_of(task, files), strict=True):
        expected = photo(*size).convert(mode).resize((20, 24), Image.Resampling[kind.upper()])
        np.testing.assert_array_equal(found.squeeze(), expected, err_msg=str(size))


@pytest.mark.parametrize("shorter", [0, 28])
def test_a_crop_is_the_centre_of_the_resized_image(tmp_path, shorter):
    task = image_reader(tmp_path, "down = 24, across = 24", f", shorter: {shorter}")
    files = {f"{size}.png": saved(photo(*size), "PNG") for size in SIZES}
    for size, found in zip(SIZES, pixels_of(task, files), strict=True):
        width, height = (side * (shorter or 24) // min(size) for side in size)
        left, top = round((width - 24) / 2), round((height - 24) / 2)
        expected = (
            photo(*size)
            .resize((width, height), Image.BILINEAR)
            .crop((left, top, left + 24, top + 24))
        )
        np.testing.assert_array_equal(found, expected, err_msg=str(size))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return image_reader(tmp_path_factory.mktemp("small"), "down = 6, across = 6")


def test_a_table_may_hold_paths_bytes_or_pixels(small):
    content, array = saved(photo(9, 14), "PNG"), io.BytesIO()
    [expected] = small.predict(small.write("table/photos/one.png", content))
    np.save(array, np.array(photo(9, 14))[None])
    for name, table in {
        "paths.csv": "image\nphotos/one.png\n",
        "bytes.parquet": pd.DataFrame(
            [{"image": {"bytes": content, "path": "lost.png"}}]
        ).to_parquet(),
        "pixels.npy": array.getvalue(),
    }.items():
        assert small.predict(small.write(f"table/{name}", table)) == [
            {"pixels": expected["pixels"]}
        ]


def png_of_size(width: int, height: int) -> bytes:
    content = saved(photo(9, 14), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


JPEG = saved(photo(97, 61), "JPEG")
FRAME = JPEG.index(b"\xff\xc0") + 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(JPEG[:-400], "is a damaged JPEG", id="cut-jpeg"),
        pytest.param(saved(photo(97, 61), "PNG")[:-400], "is a PNG that is cut off", id="cut-png"),
        pytest.param(saved(photo(9, 14), "GIF"), "is not a JPEG or a PNG", id="gif"),
        pytest.param(b"", "is empty", id="empty"),
        pytest.param(
            png_of_size(50000, 50000), "has 50000 by 50000 pixels, and the limit", id="huge-png"
        ),
        pytest.param(
            JPEG[:FRAME] + b"\xf0\0\xf0\0" + JPEG[FRAME + 4 :],
            "has 61440 by 61440 pixels",
            id="huge-jpeg",
        ),
    ],
)
def test_a_bad_image_is_named_with_its_record(small, content, message):
    path = small.write("bad/one.jpg", content)
    assert f"error: {path}: {message}" in small.refusal(path, "--threads=2")
    table = small.write("bad.csv", "image\nfirst.png\nbad/one.jpg\n")
    assert f"bad.csv:3: column 'image': {path}: {message}" in small.refusal(table, command="eval")


def test_a_run_resumes_to_the_same_bits_on_any_threads_and_notices_a_changed_image(small):
    for index in range(10):
        small.write(f"set/{index}.jpg", saved(photo(20 + index, 20), "JPEG"))

    def train(out: str, *flags: str):
        command = [
            *small.command,
            "train",
            "--data",
            small.folder / "set",
            "--out",
            small.folder / out,
            *flags,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    train("whole", "--steps=7", "--threads=1")
    train("parts", "--steps=2", "--threads=4")
    small.write("set/.hidden.jpg", b"junk")
    assert train("parts", "--steps=7", "--threads=2").returncode == 0
    weights = [
        (small.folder / out / "weights.safetensors").read_bytes() for out in ("whole", "parts")
    ]
    assert weights[0] == weights[1]
    small.write("set/3.jpg", saved(photo(50, 20), "JPEG"))
    assert "holds a run on other data" in train("parts", "--steps=8").stderr
