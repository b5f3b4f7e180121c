"""`resnet.weft` against PyTorch, on random weights in timm's layout."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from agreement import assert_agree
from bench.peers.resnet import ResNet
from programs import EXAMPLES, WEFT, as_lines, run
from tiers import slow

SIDE = 40


@pytest.mark.parametrize(("depth", "engine"), [(34, "interpret"), slow(18, "run")])
def test_logits_agree_and_an_export_gives_the_checkpoint_back(depth, engine, tmp_path):
    torch.manual_seed(0)
    model, source = ResNet(depth, features=4, classes=5).eval(), EXAMPLES / "resnet.weft"
    for name, value in model.state_dict().items():
        if "running" in name or value.dim() == 1:
            value.uniform_(0.5, 1.5)
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": f"resnet{depth}", "num_features": 32}
    (tmp_path / "config.json").write_text(json.dumps(config))
    weights = tmp_path / "imported"
    run(WEFT, "import", source, tmp_path, f"-Dside={SIDE}", "-o", weights)

    images = torch.randn(2, 3, SIDE, SIDE)
    examples = as_lines([{"pixels": image.permute(1, 2, 0).tolist()} for image in images])
    command = [engine, source, "--config", weights, "--only=forward", "--", "call", "forward"]
    lines = run(WEFT, *command, "--weights", weights, "--batch=2", input=examples).splitlines()
    logits = torch.tensor([json.loads(line)["logits"] for line in lines])
    assert_agree({"logits": logits}, {"logits": model(images).detach()})

    run(WEFT, "export", source, weights, "-o", tmp_path / "exported")
    again = load_file(tmp_path / "exported/model.safetensors")
    kept = {name: value for name, value in model.state_dict().items() if "tracked" not in name}
    assert_agree(again, kept, tolerance=0)
