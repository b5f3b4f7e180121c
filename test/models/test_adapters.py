"""LoRA against PEFT: the same losses and logits, in both directions, and the care of its base."""

import copy
import json
import shutil
import subprocess
import time

import peft
import pytest
import torch
import transformers

from agreement import assert_agree
from foreign import logits_of, randomized, saved, tiny_bert, tiny_gpt2
from named import command, refusal, tiny_llama
from programs import ROOT, WEFT, attempt, call, read_losses, read_weights, run, write_lines
from tiers import slow

TOKENS = [5, 9, 2, 30, 11, 7]
CHATS = [
    [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    for question, answer in [("Who?", "You and the work"), ("What may I copy?", "Any")]
]
FIXTURE = ROOT / "test/fixtures/3"


class Tuning:
    def __init__(self, folder):
        self.folder, self.base, self.out = folder, folder / "base", folder / "run"
        self.model, self.tokenizer = tiny_llama(folder / "saved")
        self.data = write_lines(folder / "chats.jsonl", [{"messages": chat} for chat in CHATS])
        run(WEFT, "import", folder / "saved", "-o", self.base)

    def training(self, *more, steps=3, **options):
        flags = ["--data", self.data, "--out", self.out, f"--steps={steps}", "--batch=2", *more]
        return command(self.base, "train", "tune", *flags, **options)

    def train(self, *more, **options):
        run(*self.training(*more, **options))
        return read_losses(self.out)

    def in_peft(self):
        run(WEFT, "export", self.out, "-o", self.folder / "peft")
        return peft.PeftModel.from_pretrained(
            copy.deepcopy(self.model), self.folder / "peft"
        ).eval()

    def loss_of(self, model):
        """Of the answers and the token that ends each."""
        losses = []
        for chat in CHATS:
            asked = self.tokenizer.apply_chat_template(chat[:1], add_generation_prompt=True)[
                "input_ids"
            ]
            tokens = self.tokenizer.apply_chat_template(chat)["input_ids"][:-1]
            logits = logits_of(model, tokens)[len(asked) - 1 : -1]
            answer = torch.tensor(tokens[len(asked) :])
            losses.append(torch.nn.functional.cross_entropy(logits, answer, reduction="none"))
        return torch.cat(losses).mean().item()


@pytest.fixture
def tuning(tmp_path):
    return Tuning(tmp_path)


def logits_in(folder, entry="forward", engine="interpret", **more):
    return call(command(folder, engine=engine), [{"tokens": TOKENS} | more], entry)[0]


@pytest.mark.parametrize(
    "flags",
    [[], ["--lora=merge,gate,contract", "--lora-rank=3", "--lora-alpha=5"]],
    ids=["line", "flags"],
)
def test_a_run_learns_the_answers_alone_and_peft_reads_it(flags, tuning):
    losses = tuning.train(flags=flags)
    assert losses[0] == pytest.approx(tuning.loss_of(tuning.model), rel=1e-5)
    names = read_weights(tuning.out)
    assert all(name.startswith(("lora_a/", "lora_b/")) for name in names)
    assert len(names) == 2 * 2 * (3 if flags else 2)

    tuned = tuning.in_peft()
    assert tuning.loss_of(tuned) < losses[0] - 0.01
    expected = {"logits": logits_of(tuned, TOKENS)}
    assert_agree(logits_in(tuning.out), expected)
    run(WEFT, "merge", tuning.out, "-o", tuning.folder / "merged")
    assert_agree(logits_in(tuning.folder / "merged"), expected)


@pytest.mark.parametrize("to", ["", slow("bf16"), slow("int8"), "int4"])
def test_compiled_training_follows_the_interpreter_on_any_base(to, tuning):
    if to:
        run(WEFT, "quantize", tuning.base, "--to", to, "-o", tuning.folder / to)
        tuning.base = tuning.folder / to
    expected = tuning.train()
    shutil.rmtree(tuning.out)
    assert tuning.train(engine="run") == pytest.approx(expected, rel=2e-2 if "int" in to else 1e-4)
    assert expected[-1] < expected[0]
    if to == "int4":
        merging = [WEFT, "merge", tuning.out, "-o", tuning.folder / "merged"]
        assert "--base" in refusal(*merging)
        run(*merging, "--base", tuning.folder / "base")
        twice = ["--base", tuning.folder / "merged", "-o", tuning.folder / "twice"]
        assert "not the weights" in refusal(WEFT, "merge", tuning.out, *twice)


def test_a_run_resumes_to_the_same_losses(tuning):
    arguments = tuning.training("--save-every=20", steps=100)
    run(*arguments)
    whole = read_losses(tuning.out)
    shutil.rmtree(tuning.out)
    with subprocess.Popen(arguments) as process:
        while process.poll() is None and not (tuning.out / "weights.safetensors").exists():
            time.sleep(0.001)
        process.kill()
    assert "resum" in attempt(*arguments).stderr.lower()
    assert read_losses(tuning.out) == whole
    assert "another adapter" in refusal(*tuning.training(flags=["--lora=gate"]))


def test_a_run_checks_its_base_and_moves_with_it(tuning):
    tuning.train()
    expected = logits_in(tuning.out)
    moved = tuning.folder / "moved"
    moved.mkdir()
    tuning.out = tuning.out.rename(moved / "run")
    tuning.base.rename(tuning.folder / "elsewhere")
    asking = command(tuning.out, "generate", "--prompt=a")
    assert "which are missing" in refusal(*asking)

    tuning.model.lm_head.weight.data[7, 7] += 1
    run(WEFT, "import", saved(tuning.model, tuning.folder), "-o", tuning.base)
    assert "those have changed" in refusal(*asking)

    (tuning.folder / "elsewhere").rename(moved / "base")
    assert torch.equal(logits_in(tuning.out)["logits"], expected["logits"])


def test_no_command_writes_an_adapter_or_its_sum_over_the_base(tuning):
    tuning.train()
    tuning.in_peft()
    before = (tuning.base / "weights.safetensors").read_bytes()
    refusal(WEFT, "import", tuning.folder / "peft", "--base", tuning.base, "-o", tuning.base)
    for writing in (["merge"], ["export"], ["quantize", "--to=int8"]):
        refusal(WEFT, *writing, tuning.out, "-o", tuning.base)
    tuning.out = tuning.base
    refusal(*tuning.training())
    assert (tuning.base / "weights.safetensors").read_bytes() == before


def test_merge_takes_a_base_that_has_moved_and_no_other(tuning):
    tuning.train()
    merged, again, moved = (tuning.folder / name for name in ["merged", "again", "moved"])
    run(WEFT, "merge", tuning.out, "-o", merged)
    assert "not the weights" in refusal(WEFT, "merge", tuning.out, "--base", merged, "-o", again)
    run(WEFT, "merge", tuning.out, "--base", tuning.base.rename(moved), "-o", again)
    assert torch.equal(logits_in(again)["logits"], logits_in(merged)["logits"])


def test_a_program_without_the_adapter_refuses_its_run(tuning):
    tuning.train()
    message = refusal(*command(tuning.base, "generate", "--prompt=a", "--weights", tuning.out))
    assert "not built to apply" in message


def made_by_peft(model, folder, **options):
    base = saved(model, folder)
    adapted = peft.get_peft_model(model, peft.LoraConfig(r=3, lora_alpha=7, **options))
    torch.manual_seed(1)
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter, std=0.3)
    adapted.save_pretrained(folder / "peft")
    return adapted.eval(), [
        WEFT,
        "import",
        folder / "peft",
        "--base",
        base,
        "-o",
        folder / "adapter",
    ]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {"target_modules": "all-linear", "use_rslora": True}),
        ("gpt2", {"target_modules": ["c_attn", "c_fc"], "fan_in_fan_out": True}),
        ("bert", {"target_modules": ["query", "value"], "task_type": "SEQ_CLS"}),
    ],
)
def test_an_adapter_of_peft_is_imported(family, options, tmp_path):
    model = {
        "llama": lambda: tiny_llama(tmp_path / "saved")[0],
        "gpt2": tiny_gpt2,
        "bert": lambda: tiny_bert(transformers.BertForSequenceClassification),
    }[family]()
    adapted, importing = made_by_peft(randomized(model), tmp_path, **options)
    run(*importing)
    entry = "classify" if family == "bert" else "forward"
    found = logits_in(tmp_path / "adapter", entry, segments=[0] * len(TOKENS))
    assert_agree(found, {"logits": logits_of(adapted, TOKENS)})


def test_an_option_of_peft_that_changes_the_result_is_refused(tmp_path):
    _, importing = made_by_peft(tiny_llama(tmp_path / "saved")[0], tmp_path, use_dora=True)
    assert "use_dora" in refusal(*importing)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--lora=quary", "'quary' names no parameter"), ("--lora=embedding", "only matmuls read")],
)
def test_a_name_that_cannot_be_adapted_is_refused(flag, cause, tuning):
    assert cause in refusal(*tuning.training(flags=[flag]))


def test_the_stored_adapter_of_version_3_opens(tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "3")
    expected = json.loads((FIXTURE / "expected.json").read_text())
    source, weights = tmp_path / "3/model.weft", tmp_path / "3/adapter"
    program = [WEFT, "interpret", source, "--config", weights, "--"]
    [found] = call(program, [expected], "forward", "--weights", weights)
    assert_agree(found, {"logits": torch.tensor(expected["logits"], dtype=torch.float64)})
