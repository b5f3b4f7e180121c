"""The examples with fields learn from files as users have them, and options need no new build."""

import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import weft
from programs import EXAMPLES, WEFT, attempt, read_losses, read_weights, run
from tiers import slow


def built(name: str, folder, *flags):
    run(WEFT, "build", EXAMPLES / f"{name}.weft", *flags, "-o", folder / name)
    return folder / name


def customers(count: int, seed: int) -> pd.DataFrame:
    draws = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": draws.integers(18, 80, count),
            "income": np.where(
                draws.random(count) < 0.1, np.nan, draws.lognormal(10.8, 0.5, count)
            ),
            "months": draws.integers(1, 60, count),
            "plan": draws.choice(["basic", "plus"], count),
            "region": draws.choice(["north", "south", None], count),
        }
    )
    return frame.assign(left=np.where((frame.plan == "basic") & (frame.months < 24), "yes", "no"))


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn")
    customers(600, 0).to_parquet(folder / "train.parquet")
    customers(200, 1).to_csv(folder / "test.csv")
    return built("tabular", folder)


def train(churn, out, *flags):
    return attempt(churn, "train", "--data", churn.with_name("train.parquet"), "--out", out, *flags)


def test_a_table_of_numbers_and_categories_is_learned_from_parquet(churn, tmp_path):
    assert train(churn, tmp_path).returncode == 0
    answers = pd.read_csv(
        io.StringIO(
            run(
                churn,
                "predict",
                "--weights",
                tmp_path,
                "--data",
                churn.with_name("test.csv"),
                "--csv",
            )
        )
    )
    assert list(answers) == ["left", "probabilities.no", "probabilities.yes"]
    assert (answers.left == customers(200, 1).left).mean() > 0.93


def test_options_train_as_a_new_build_would_and_stay_with_the_run(churn, tmp_path):
    flags = ["--steps=5", "--rate=0.003", "--stress=7", "--decay=0.5"]
    assert train(churn, tmp_path / "flags", *flags).returncode == 0
    source = (EXAMPLES / "tabular.weft").read_text().replace("rate: 0.01", "rate: 0.003")
    source = source.replace('"stress", 2.0', '"stress", 7.0').replace(
        '"decay", 0.01', '"decay", 0.5'
    )
    (tmp_path / "edited.weft").write_text(source)
    run(
        WEFT,
        "interpret",
        tmp_path / "edited.weft",
        "--",
        "train",
        "--data",
        churn.with_name("train.parquet"),
        "--out",
        tmp_path / "edited",
        "--steps=5",
    )
    for name, value in read_weights(tmp_path / "edited").items():
        np.testing.assert_allclose(read_weights(tmp_path / "flags")[name], value, atol=2e-4)

    def loss(*given):
        data = churn.with_name("test.csv")
        return json.loads(
            run(churn, "eval", "--weights", tmp_path / "flags", "--data", data, "--json", *given)
        )["loss"]

    assert loss() == loss("--stress=7") != loss("--stress=2")
    refused = train(churn, tmp_path / "flags", "--steps=6", "--rate=0.003")
    assert "holds a run with --decay 0.5 --rate 0.003 --stress 7" in refused.stderr
    assert train(churn, tmp_path / "flags", "--steps=6", "--rate=3e-3", *flags[2:]).returncode == 0
    assert (
        "--rate: expected a number from 0" in train(churn, tmp_path / "other", "--rate=-1").stderr
    )


def topics(count: int) -> list[dict]:
    draws = np.random.default_rng(count)
    cues = {"sport": "goal", "food": "Soup", "travel": "train"}
    chosen = [
        list(map(str, draws.permutation(list(cues))[: draws.integers(0, 4)])) for _ in range(count)
    ]
    return [{"text": " ".join(["today", *map(cues.get, each)]), "labels": each} for each in chosen]


def test_several_labels_are_learned_from_a_csv_or_in_python_and_predicted_in_process(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(WEFT.parent), prepend=os.pathsep)
    library = weft.compile(EXAMPLES / "multi_label.weft")
    frame = pd.DataFrame(topics(300))
    frame.assign(labels=frame["labels"].map(",".join)).to_csv(tmp_path / "train.csv")
    for name, data in {"file": tmp_path / "train.csv", "list": topics(300), "frame": frame}.items():
        library.train(data=data, out=tmp_path / name)
        assert read_losses(tmp_path / name) == read_losses(tmp_path / "file")
    assert library.evaluate(weights=tmp_path / "file", data=topics(50))["exact"] == 1
    with pytest.raises(weft.Error, match=r"^data\.jsonl:2: column 'text'"):
        library.evaluate(weights=tmp_path / "file", data=[topics(1)[0], {"text": {}, "labels": []}])

    with library.open(tmp_path / "file") as model:
        answers = model.predict(["today soup goal", "", "today\ntrain"])
        assert [answer.get("labels") for answer in answers] == [["food", "sport"], None, ["travel"]]
        assert answers == library.predict(
            weights=tmp_path / "file", lines=["today soup goal", "", "today\ntrain"]
        )
        assert model.predict(frame[:3], margin=1e3)[0]["labels"] == []
        model.set_parameter("head.bias", np.full(3, 1e3))
        assert model.predict("today")[0]["labels"] == ["food", "sport", "travel"]
        assert model.predict([None, np.nan]) == [{}, {}]
        with pytest.raises(weft.UsageError, match="one mapping"):
            model.predict({"text": "today"})
        with pytest.raises(weft.UsageError, match="--threshold"):
            model.predict("today", threshold=0.5)
        with pytest.raises(weft.UsageError, match="--no-such"):
            model.predict("today", no_such=1)


@pytest.mark.parametrize("engine", ["interpret", slow("run")])
def test_images_are_learned_from_a_folder_for_each_class(tmp_path, engine):
    draws = np.random.default_rng(0)
    for split, count in {"train": 16, "test": 4}.items():
        for channel, name in enumerate(["red", "green"]):
            (tmp_path / split / name).mkdir(parents=True)
            for index in range(count):
                pixels = draws.integers(0, 160, (*draws.integers(20, 60, 2), 3), np.uint8)
                pixels[..., channel] += 80
                Image.fromarray(pixels).save(
                    tmp_path / split / name / f"{index}.{'png' if index % 2 else 'jpg'}"
                )
    command = [
        WEFT,
        engine,
        EXAMPLES / "image_folder.weft",
        "-Drow=6",
        "-Dcolumn=6",
        "-Dedge=4",
        "-Dpart=8",
        "--",
    ]
    run(
        *command,
        "train",
        "--data",
        tmp_path / "train",
        "--out",
        tmp_path / "run",
        "--rate=0.03",
        "--epochs=15",
    )
    lines = run(
        *command, "predict", "--weights", tmp_path / "run", "--data", tmp_path / "test"
    ).splitlines()
    assert [line.split("\t")[1] for line in lines] == 4 * ["green"] + 4 * ["red"]


@pytest.mark.parametrize("engine", ["interpret", slow("run")])
def test_span_corruption_is_learned(tmp_path, text, engine):
    sizes = [
        "-Dvocab=40",
        "-Dsentinel=4",
        "-Dwidth=8",
        "-Dhead=1",
        "-Ddepth=8",
        "-Dinner=8",
        "-Dlayers=1",
        "-Dlength=12",
    ]
    command = [WEFT, engine, EXAMPLES / "span_corruption.weft", *sizes, "--"]
    run(*command, "train", "--data", text, "--out", tmp_path, "--steps=40", "--rate=0.03")
    losses = read_losses(tmp_path)
    assert np.mean(losses[-5:]) < 0.75 * losses[0]


def test_corrupted_spans_put_back_give_the_text(tmp_path):
    (tmp_path / "span_corruption.weft").write_text((EXAMPLES / "span_corruption.weft").read_text())
    (tmp_path / "probe.weft").write_text(
        "use span_corruption (corrupt, seq, vocab)\nuse fields (ids_field)\n"
        'task show {\n  source, prefix, target = corrupt(ids_field("ids", seq, vocab), 0.3)\n'
        "  predict source: source, prefix: prefix, target: target\n}\n"
    )
    command = [WEFT, "interpret", tmp_path / "probe.weft", "--"]
    tokens = list(range(200))
    answer = json.loads(
        run(*command, "show", "--seed=1", "--ids", input=json.dumps({"ids": tokens}))
    )
    spans = {}
    for symbol in answer["target"][:-1]:
        if symbol >= 2000:
            spans[symbol] = []
        else:
            spans[max(spans)].append(symbol)
    assert list(spans) == list(range(2000, 2000 + len(spans)))
    assert 30 < sum(map(len, spans.values())) < 90
    assert [
        token for symbol in answer["source"][:-1] for token in spans.get(symbol, [symbol])
    ] == tokens
    assert answer["prefix"] == [2100, *answer["target"][:-1]]
