"""`weft quantize`, and what programs make of its folders."""

import json
import re
import shutil

import pytest
import torch
import transformers

from agreement import assert_all_agree
from foreign import exported, imported, logits_of, saved
from narrow import SOURCE, Sizes, program_for, read_reals, save_weights, storage_of
from probes import defines
from programs import EXAMPLES, ROOT, WEFT, attempt, read_weights, run, write_lines
from test_llama import TOKENS, tiny
from test_other_architectures import DECODER
from tiers import slow
from toys import rhymes

MATRICES = ["table", "up", "down", "split", "merge"]
WIDER = {"hidden_size": 96, "intermediate_size": 70, "tie_word_embeddings": True}


def distance(found, expected) -> float:
    return ((found - expected).norm() / expected.norm()).item()


def refusal(*command) -> str:
    result = attempt(*command)
    assert result.returncode in [1, 2]
    return result.stderr


@pytest.fixture(scope="module")
def int8(tmp_path_factory):
    return Sizes().quantize(tmp_path_factory.mktemp("int8"), "int8")


@pytest.mark.parametrize(("kind", "error"), [("bf16", 3e-3), ("int8", 1e-2), ("int4", 0.1)])
def test_matrices_are_rounded_along_what_is_summed(kind, error, tmp_path):
    folder = Sizes().quantize(tmp_path, kind, "--no-calibration")
    storage, reals = storage_of(folder), read_reals(folder)
    assert {name: each["type"] for name, each in storage.items()} == dict.fromkeys(MATRICES, kind)
    if kind != "bf16":
        assert [storage[name]["along"] for name in MATRICES] == [[1], [0], [0], [0], [0, 1]]
    for name, wide in Sizes().draw_weights().items():
        assert distance(reals[name], wide) <= (error if name in MATRICES else 0), name


def test_a_rule_keeps_parameters_wider(tmp_path):
    rules = ["--keep=*p*=int8", "--keep=up", "--keep=table=bf16", "--no-calibration"]
    storage = storage_of(Sizes().quantize(tmp_path, "int4", *rules))
    kinds = {name: each["type"] for name, each in storage.items()}
    assert kinds == {"table": "bf16", "down": "int4", "split": "int8", "merge": "int4"}


def test_calibration_tames_a_channel_that_is_far_larger(tmp_path):
    sizes = Sizes()
    weights, examples = sizes.draw_weights(), sizes.draw_examples([40, 40])
    weights["up"][5] /= 300
    for example in examples:
        for row in example["x"]:
            row[5] *= 300
    wide, data = (
        save_weights(tmp_path / "wide", weights),
        write_lines(tmp_path / "a.jsonl", examples),
    )
    exact = torch.tensor(examples[0]["x"]).double() @ weights["up"].double()

    def error_with(name, *flags):
        said = run(WEFT, "quantize", SOURCE, wide, "--to=int8", "-o", tmp_path / name, *flags)
        found = program_for(tmp_path / name, "interpret").call("single", examples[:1])
        return distance(found[0]["raised"], exact), said

    calibrated, said = error_with("calibrated", "--data", data)
    assert calibrated < error_with("plain", "--no-calibration")[0] / 3
    reported = float(re.search(r"raised differs by (.*)% of its norm", said)[1])
    assert reported / 100 == pytest.approx(calibrated, rel=0.2)


@pytest.mark.parametrize("kind", ["int8", slow("int4")])
def test_a_run_reports_its_loss_and_generates_but_does_not_train(kind, tmp_path):
    source, text = EXAMPLES / "rotary_decoder.weft", tmp_path / "text.txt"
    text.write_text(rhymes())
    sizes = ["-Dlayers=1", *defines(DECODER | {"width": 48})]
    wide, narrow = tmp_path / "run", tmp_path / kind
    training = ["train", "--data", text, "--steps=130", "--batch=2", "--out"]
    run(WEFT, "interpret", source, *sizes, "--", *training, wide)
    said = run(WEFT, "quantize", source, wide, f"--to={kind}", "--data", text, "-o", narrow)
    losses = re.search(r"^loss (.*) before, (.*) after$", said, re.MULTILINE).groups()

    programs = [program_for(folder, "interpret", source=source) for folder in [wide, narrow]]
    for program, loss in zip(programs, losses, strict=True):
        figures = program.run("eval", "--weights", program.weights, "--data", text, "--json")
        assert json.loads(figures)["loss"] == pytest.approx(float(loss), rel=1e-3)
    flags = ["predict", "generate", "--prompt=\ncat in", "--greedy", "--length=5", "--weights"]
    assert programs[0].run(*flags, wide) == programs[1].run(*flags, narrow)

    training += [tmp_path / "again", "--weights", narrow]
    assert "quantised" in refusal(*programs[1].command, *training)
    assert "quantised" in refusal(*programs[0].command, *training)


def test_weights_for_another_storage_are_refused(int8, tmp_path):
    wide, int4 = int8.with_name("wide"), Sizes().quantize(tmp_path, "int4", "--no-calibration")
    for config, weights, message in [
        (
            [],
            int8,
            f"is stored as int8, and this program was built for f32; build with --config {int8}",
        ),
        (["--config", int8], wide, "is stored as f32, and this program was built for int8"),
        (["--config", int8], int4, "is stored as int4, and this program was built for int8"),
    ]:
        assert message in refusal(
            WEFT, "interpret", SOURCE, *config, "--", "info", "--weights", weights
        )


@pytest.mark.parametrize("name", ["up", "bias", "balance/down"])
def test_a_damaged_tensor_is_refused_by_name(name, int8, tmp_path):
    folder = shutil.copytree(int8, tmp_path / "damaged")
    data = bytearray((folder / "weights.safetensors").read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    data[start + json.loads(data[8:start])[name]["data_offsets"][0] + 4] ^= 1
    (folder / "weights.safetensors").write_bytes(data)
    call = ["call", "chained", "--weights", folder, "--input=/dev/null"]
    assert f"tensor '{name}' is damaged" in refusal(
        *program_for(folder, "interpret").command, *call
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--keep=nothing"], "no parameter matches 'nothing'"),
        (["--keep=up=int4"], "expected f32, bf16 or int8"),
        (["--for=single"], "--for requires --data"),
    ],
)
def test_bad_flags_are_refused(flags, message, int8, tmp_path):
    command = [
        WEFT,
        "quantize",
        SOURCE,
        int8.with_name("wide"),
        "--to=int8",
        "-o",
        tmp_path / "out",
    ]
    assert message in refusal(*command, *flags)
    assert not (tmp_path / "out").exists()


def test_no_weights_are_lost(int8, tmp_path):
    wide, other = int8.with_name("wide"), save_weights(tmp_path / "other", {"a": torch.ones(1)})
    command = [WEFT, "quantize", SOURCE, "--to=int4", "--no-calibration"]
    assert "is the folder to convert" in refusal(*command, wide, "-o", wide)
    assert "already holds a model" in refusal(*command, wide, "-o", other)
    assert "would lose accuracy twice" in refusal(*command, int8, "-o", tmp_path / "twice")
    assert list(read_weights(other)) == ["a"]


def test_a_run_that_has_lost_its_settings_is_refused(tmp_path):
    run = tmp_path / "run"
    shutil.copytree(ROOT / "test/fixtures/1/run", run)
    (run / "config.json").unlink()
    command = [WEFT, "quantize", ROOT / "test/fixtures/1/model.weft", run, "--to=int8"]
    assert "has lost its config.json" in refusal(*command, "-o", tmp_path / "out")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_an_import_keeps_16_bits_and_exports_them(dtype, tmp_path):
    model = tiny("llama", WIDER).to(dtype)
    program = imported("llama", saved(model, tmp_path), tmp_path, only="forward")
    assert {each.dtype for each in read_weights(program.weights).values()} == {dtype}
    model = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path / "saved", dtype=torch.float32
    )
    found = program.call("forward", [{"tokens": tokens} for tokens in TOKENS])
    assert_all_agree(found, [{"logits": logits_of(model, tokens)} for tokens in TOKENS])
    again = exported("llama", program.weights, transformers.AutoModelForCausalLM).float()
    assert torch.equal(logits_of(again, TOKENS[0]), logits_of(model, TOKENS[0]))


@pytest.mark.parametrize(("kind", "share"), [("bf16", 0.5), slow("int8", 0.26), ("int4", 0.15)])
def test_one_copy_of_a_tied_table_is_resident(kind, share, tmp_path):
    sizes = Sizes(width=256, vocab=131072)
    weights, table_mib = sizes.quantize(tmp_path, kind, "--no-calibration"), 128
    bench = ["bench", "single", "--weights", weights, "--size=seq=4", "--repeat=30", "--json"]
    run(WEFT, "build", SOURCE, "--config", weights, "--only=single", "-o", tmp_path / "program")
    assert json.loads(run(tmp_path / "program", *bench))["peak_mib"] < share * table_mib + 18


@pytest.mark.parametrize("name", ["int8", "int4", "bf16"])
def test_folders_of_format_2_open(name):
    fixtures = ROOT / "test/fixtures/2"
    program = program_for(fixtures / name, "interpret", source=fixtures / "model.weft")
    expected = json.loads((fixtures / "logits.json").read_text())[name]
    assert_all_agree(
        program.call("f", [{"tokens": [3, 15]}]), [{"logits": torch.tensor(expected)}], 2e-2
    )
