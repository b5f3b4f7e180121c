"""`llama.weft` against the four families of transformers that it takes, on random weights."""

import json

import pytest
import torch
import transformers

from agreement import assert_agree
from foreign import exported, imported, logits_of, randomized, saved
from programs import EXAMPLES, WEFT, attempt
from tiers import slow

TOKENS = [[5, 9, 2, 30, 11, 7, 1], [4], [8, 3, 22]]
SIZES = {
    "vocab_size": 31,
    "hidden_size": 24,
    "intermediate_size": 19,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "rope_parameters": {"rope_type": "default", "rope_theta": 50.0},
}


def scaled(kind, **more):
    first = {"original_max_position_embeddings": 64} if kind != "linear" else {}
    parameters = {"rope_type": kind, "rope_theta": 50.0, "factor": 4.0} | first | more
    return {"rope_parameters": parameters, "head_dim": 16, "max_position_embeddings": 256}


VARIANTS = {
    "llama": ("llama", {}),
    "tied": ("llama", {"tie_word_embeddings": True, "num_key_value_heads": 6}),
    "biased": ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 10}),
    "mistral": ("mistral", {"sliding_window": 3}),
    "no-window": ("mistral", {"sliding_window": None, "hidden_act": "gelu"}),
    "qwen2": ("qwen2", {"tie_word_embeddings": True}),
    "qwen3": ("qwen3", {"head_dim": 8, "rms_norm_eps": 0.1}),
    "windows": ("qwen2", {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1}),
    "linear": ("llama", scaled("linear")),
    "llama3": ("llama", scaled("llama3", low_freq_factor=1.0, high_freq_factor=4.0)),
    "yarn": ("qwen3", scaled("yarn")),
    "own-yarn": ("llama", scaled("yarn", attention_factor=1.3, beta_fast=4.0, truncate=False)),
}


def tiny(family, changes):
    config = transformers.AutoConfig.for_model(family, **SIZES | changes)
    return randomized(transformers.AutoModelForCausalLM.from_config(config))


@pytest.mark.parametrize(
    ("variant", "only"), [*((name, None) for name in VARIANTS), slow("qwen3", "forward")]
)
def test_logits_agree_whole_and_through_the_kv_cache(variant, only, tmp_path):
    model = tiny(*VARIANTS[variant])
    program = imported("llama", saved(model, tmp_path), tmp_path, only=only)
    examples = [{"tokens": tokens} for tokens in TOKENS]
    for tokens, result in zip(TOKENS, program.call("forward", examples, "--batch=3"), strict=True):
        assert_agree(result, {"logits": logits_of(model, tokens)})

    steps = program.call("forward", examples, "--carry-memory")
    whole = [token for tokens in TOKENS for token in tokens]
    joined = torch.cat([step["logits"] for step in steps])
    assert_agree({"logits": joined}, {"logits": logits_of(model, whole)})


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_export_is_the_same_model(variant, tmp_path):
    model = tiny(*VARIANTS[variant])
    program = imported("llama", saved(model, tmp_path), tmp_path)
    again = exported("llama", program.weights, transformers.AutoModelForCausalLM)
    assert type(again) is type(model)
    assert torch.equal(logits_of(again, TOKENS[0]), logits_of(model, TOKENS[0]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2, "rope_theta": 50}}, "dynamic"),
        ({"layer_types": ["sliding_attention", "full_attention"]}, "layer_types must follow"),
        ({"num_key_value_heads": 4}, "a multiple of"),
        ({"model_type": "gemma"}, "its model_type is not"),
    ],
)
def test_what_it_does_not_compute_is_refused(changes, cause, tmp_path):
    checkpoint = saved(tiny("qwen2", {}), tmp_path)
    config = checkpoint / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    result = attempt(WEFT, "import", EXAMPLES / "llama.weft", checkpoint, "-o", tmp_path / "out")
    assert result.returncode == 1
    assert cause in result.stderr
