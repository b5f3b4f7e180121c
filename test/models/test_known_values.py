"""A tiny XLNet whose weights follow from a formula, against values worked out in float64."""

from dataclasses import replace

import pytest
import torch
from transformers import XLNetConfig, XLNetLMHeadModel

from cases import make_case
from programs import Program
from tiers import slow

LAYER_PARAMETERS = [
    *(f"rel_attn.{name}" for name in ["q", "k", "v", "o", "r"]),
    *(f"rel_attn.{name}" for name in ["r_w_bias", "r_r_bias", "r_s_bias", "seg_embed"]),
    *(
        f"{module}.{name}"
        for module in ["rel_attn.layer_norm", "ff.layer_1", "ff.layer_2", "ff.layer_norm"]
        for name in ["weight", "bias"]
    ),
]
PARAMETERS = [
    "transformer.word_embedding.weight",
    "transformer.mask_emb",
    *(f"transformer.layer.{layer}.{name}" for layer in range(2) for name in LAYER_PARAMETERS),
    "lm_loss.bias",
]
TEXT = {"tokens": [1, 3, 0, 2], "segments": [0, 0, 1, 2]}


@torch.no_grad()
def formula_model() -> XLNetLMHeadModel:
    """Element n of all the parameters, end to end, is sin(n²) / 2, plus 1 in a norm's gain."""
    config = XLNetConfig(n_layer=2, d_model=4, n_head=2, d_inner=6, vocab_size=5, pad_token_id=0)
    model = XLNetLMHeadModel(config)
    parameters = [model.get_parameter(name) for name in PARAMETERS]
    values = torch.arange(377, dtype=torch.float64).square().sin() / 2
    parts = values.split([parameter.numel() for parameter in parameters])
    for name, parameter, part in zip(PARAMETERS, parameters, parts, strict=True):
        parameter.copy_(part.view_as(parameter) + name.endswith("layer_norm.weight"))
    return model


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    case = make_case(tmp_path_factory.mktemp("formula"), formula_model(), lengths=[])
    return replace(case, only="encode,predict")


@pytest.fixture(params=["interpreted", slow("compiled")])
def program(request, case) -> Program:
    return getattr(case, request.param)


def test_content_stream(program):
    [result] = program.call("encode", [TEXT])
    expected = [0.565037, -2.576239, 0.784912, 1.539415]
    assert result["hidden"][-1].tolist() == pytest.approx(expected, abs=1e-5)


def test_query_stream_with_memory(program):
    # Equal ranks hide nothing, and equal segments add the same to every score.
    earlier = {"tokens": [4, 0], "segments": [0, 0], "ranks": [0, 0], "targets": [0]}
    example = TEXT | {"ranks": [0, 2, 0, 1], "targets": [3, 1]}
    _, result = program.call("predict", [earlier, example], "--batch", 1, "--carry-memory")
    assert result["logits"].tolist() == [
        pytest.approx([-0.517867, -0.387441, -0.705234, 1.236646, 0.186489], abs=1e-5),
        pytest.approx([-0.395895, -0.277880, -0.949585, 1.227130, 0.182977], abs=1e-5),
    ]
    assert result["loss"].mean().item() == pytest.approx(1.599031, abs=1e-5)
