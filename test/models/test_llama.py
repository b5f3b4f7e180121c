"""`llama.weft` and `mixtral.weft` against the families that they take, on random weights."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from agreement import assert_agree
from foreign import differentiate_both, exported, imported, logits_of, randomized, saved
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


def tiny_mixtral(**changes):
    return tiny(
        "mixtral",
        {"num_local_experts": 5, "num_experts_per_tok": 2, "intermediate_size": 20} | changes,
    )


@pytest.mark.parametrize(
    ("changes", "only"), [({}, "forward"), ({"sliding_window": 3, "num_experts_per_tok": 3}, None)]
)
def test_mixtral_agrees_whole_and_through_the_kv_cache(changes, only, tmp_path):
    model = tiny_mixtral(**changes)
    program = imported("mixtral", saved(model, tmp_path), tmp_path, only=only)
    examples = [{"tokens": tokens} for tokens in TOKENS]
    for tokens, result in zip(TOKENS, program.call("forward", examples, "--batch=3"), strict=True):
        assert_agree(result, {"logits": logits_of(model, tokens)})

    steps = program.call("forward", examples, "--carry-memory")
    whole = logits_of(model, [token for tokens in TOKENS for token in tokens])
    assert_agree({"logits": torch.cat([step["logits"] for step in steps])}, {"logits": whole})
    again = exported("mixtral", program.weights, transformers.MixtralForCausalLM)
    assert torch.equal(logits_of(again, TOKENS[0]), logits_of(model, TOKENS[0]))


@pytest.mark.parametrize("only", [None, slow("score")])
def test_mixtrals_gradients_agree(only, tmp_path):
    model, file = tiny_mixtral(), tmp_path / "gradients.safetensors"
    program = imported("mixtral", saved(model, tmp_path), tmp_path, only=only)
    differentiate_both(program, model, TOKENS, file)
    feed = model.model.layers[0].mlp
    expected = {
        "embedding": model.model.embed_tokens.weight.grad,
        "stack.0.feed.router": feed.gate.weight.grad.T,
        "stack.0.feed.contract": feed.experts.down_proj.grad.transpose(1, 2),
    }
    assert_agree({name: load_file(file)[name] for name in expected}, expected)


def test_a_checkpoint_that_lacks_an_expert_is_refused(tmp_path):
    checkpoint = saved(tiny_mixtral(), tmp_path)
    tensors = load_file(checkpoint / "model.safetensors")
    del tensors["model.layers.1.block_sparse_moe.experts.3.w3.weight"]
    save_file(tensors, checkpoint / "model.safetensors")
    result = attempt(WEFT, "import", checkpoint, "-o", tmp_path / "out")
    assert result.returncode == 1
    assert (
        "experts.*.w3.weight' has the shape [3, 20, 24], and the model needs [5," in result.stderr
    )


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
