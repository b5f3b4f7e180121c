"""What a run leaves to be looked at, and drawn masks."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from programs import EXAMPLES, ROOT, WEFT, attempt, run

SVG = "{http://www.w3.org/2000/svg}"
MASKS = [WEFT, "interpret", EXAMPLES / "permutation_mask.weft", "--", "call"]


def texts_of(path):
    return [node.text for node in ElementTree.parse(path).iter(f"{SVG}text")]


def test_tensorboard_reads_a_run_that_lost_some_steps(tiny_lm, text, tmp_path):
    out, saved = tmp_path / "run", tmp_path / "saved"
    train = [tiny_lm, "train", "--data", text, "--valid", text, "--valid-steps=1", "--out", out]
    run(*train, "--steps=4")
    shutil.copytree(out, saved)
    run(*train, "--steps=9")
    # As if it had been killed before it saved.
    shutil.copytree(saved, out, dirs_exist_ok=True, ignore=shutil.ignore_patterns("events.*"))
    run(*train, "--steps=7")

    events = EventAccumulator(str(out)).Reload()

    def series(tag):
        return {each.step: each.tensor_proto.float_val[0] for each in events.Tensors(tag)}

    lines = list(map(json.loads, (out / "metrics.jsonl").read_text().splitlines()))
    assert [each.step for each in events.Tensors("train/loss")] == list(range(1, 8))
    assert series("train/loss") == pytest.approx({line["step"]: line["loss"] for line in lines})
    assert series("valid/loss") == pytest.approx({n: lines[n - 1]["valid"]["loss"] for n in [4, 7]})
    assert {"step", "training loss", "held-out loss"} <= set(texts_of(out / "loss.svg"))


def test_an_order_is_drawn_with_its_words(tmp_path):
    picture, ranks = tmp_path / "masks.svg", '{"ranks": [3, 4, 0, 1, 2]}'
    run(*MASKS, "--svg", picture, "--labels", "New York <is> a city", input=ranks)
    assert texts_of(picture).count("<is>") == 4
    filled = [
        node.get("d")
        for node in ElementTree.parse(picture).iter(f"{SVG}path")
        if node.get("fill") == "#2f5d8a"
    ]
    seen = []
    for path in filled:
        rows = re.findall(r"M\d+ (\d+)", path)
        seen.append([rows.count(row) for row in dict.fromkeys(rows)])
    assert seen == [[4, 5, 1, 2, 3], [3, 4, 1, 2]]
    run(*MASKS, "--svg", picture, "--labels", "New York is a city", input=ranks)
    assert picture.read_text() == (ROOT / "docs/reference/masks.svg").read_text()

    refused = attempt(*MASKS, "--svg", picture, "--labels", "New York", input=ranks)
    assert "has 2 positions" in refused.stderr
