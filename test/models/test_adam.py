"""The library's `adam`, `adamw` and `norm` take the steps that PyTorch's do, across plateaus."""

import json

import pytest
import torch
from safetensors.torch import save_file

from programs import WEFT, Program, read_weights, run, write_lines

MODEL = """
use nn (cross_entropy, norm)
use data (text)
use optim (adam)
dim vocab = 5, width = 3, seq
param table: [vocab, width] = 0
@no_decay param bias: [width] = 0
param still: [width] = 0

task fit {
  tokens = text(seq, vocab, length: 4, stride: 4).tokens
  loss = cross_entropy(table[vocab: tokens] + bias, tokens % 3, width)
  minimize mean(loss, seq) + 0.1 * norm(table) + norm(still)
  report constant: 0
  optimizer adam(0.05 * 0.5 ** plateaus, decay: 0.01, clip: 2, scale: 4, epsilon: 1e-3)
  epochs 20, keep highest constant, patience 1
}
"""
SENTENCES = [[0, 1, 2, 3], [1], [2, 2, 0]]


def test_adam_follows_pytorch(tmp_path):
    torch.manual_seed(0)
    start = {"table": torch.randn(5, 3), "bias": torch.randn(3), "still": torch.zeros(3)}
    save_file(start, tmp_path / "start.safetensors")
    (tmp_path / "model.weft").write_text(MODEL)
    run(WEFT, "build", tmp_path / "model.weft", "-o", tmp_path / "model")
    data = write_lines(tmp_path / "data.jsonl", ({"tokens": tokens} for tokens in SENTENCES))
    # Training makes this sentence less likely, so that there are plateaus.
    valid = write_lines(tmp_path / "valid.jsonl", [{"tokens": [4]}])
    out = tmp_path / "run"
    Program([tmp_path / "model"], tmp_path / "start.safetensors").train(data, out, "--valid", valid)
    log = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]

    weights = {name: value.double().requires_grad_() for name, value in start.items()}
    table, bias, still = weights.values()
    optimizer = torch.optim.Adam(weights.values(), 0.05, eps=1e-3, weight_decay=0.01)
    for step, line in enumerate(log):
        tokens = torch.tensor(SENTENCES[step % len(SENTENCES)])
        loss = torch.nn.functional.cross_entropy(table[tokens] + bias, tokens % 3)
        loss = loss + 0.1 * table.norm() + still.norm()
        optimizer.zero_grad()
        (4 * loss).backward()
        norm = torch.nn.utils.clip_grad_norm_(weights.values(), 2)
        optimizer.step()
        assert (line["loss"], line["gradient_norm"]) == pytest.approx(
            (loss.item(), norm.item()), rel=1e-4
        )
        if line.get("kept"):
            best = {name: value.detach().float() for name, value in weights.items()}
        elif "kept" in line:
            optimizer.param_groups[0]["lr"] /= 2

    torch.testing.assert_close(read_weights(out), best, rtol=1e-4, atol=1e-5)
    assert log[-1]["plateaus"] > 1
    norms = [line["gradient_norm"] for line in log]
    assert min(norms) < 2 < max(norms), "both sides of the clip are tested"


DECOUPLED = """
use nn (sigmoid)
use optim (adamw)
const warmup = 0, share = 0.0
dim width = 3
param weight: [width] = width - 1
@no_decay param bias: [width] = 1

task fit(x: [width]) {
  minimize sigmoid(weight * x + bias)
  optimizer adamw(0.1, decay: 0.5, clip: 0, warmup: warmup, warmup_share: share, epsilon: 1e-3)
}
"""


@pytest.mark.parametrize("warmup", ["warmup=2", "share=0.25"])
def test_adamw_follows_pytorch(tmp_path, warmup):
    (tmp_path / "model.weft").write_text(DECOUPLED)
    x = [1000, -2, 3]
    flags = ["--data", write_lines(tmp_path / "data", [{"x": x}]), "--out", tmp_path / "run"]
    run(
        WEFT, "interpret", tmp_path / "model.weft", "-D", warmup, "--", "train", *flags, "--steps=8"
    )

    weight, bias = torch.arange(-1.0, 2).requires_grad_(), torch.ones(3).requires_grad_()
    groups = [{"params": [weight]}, {"params": [bias], "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, 0.1, eps=1e-3, weight_decay=0.5)
    pace = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(step / 2, (8 - step) / 6))
    for _ in range(8):
        optimizer.zero_grad()
        (weight * torch.tensor(x) + bias).sigmoid().mean().backward()
        optimizer.step()
        pace.step()
    torch.testing.assert_close(read_weights(tmp_path / "run"), {"weight": weight, "bias": bias})
