"""The recurrent examples against transformers, PyTorch and pytorch-crf."""

import pytest
import torch
import torchcrf
import transformers
from safetensors.torch import load_file

from agreement import assert_agree
from foreign import differentiate_both, exported, imported, logits_of, randomized, saved
from probes import defines, load, on_both_engines, random_weights
from programs import EXAMPLES, WEFT, call
from tiers import slow

TOKENS = [[5, 9, 2, 30, 11, 7, 1], [4], [8, 3]]
UNUSUAL = {"use_bias": True, "use_conv_bias": False, "tie_word_embeddings": False, "conv_kernel": 2}


def tiny_mamba(**changes):
    sizes = {"vocab_size": 31, "hidden_size": 18, "state_size": 5, "num_hidden_layers": 2}
    return randomized(transformers.MambaForCausalLM(transformers.MambaConfig(**sizes | changes)))


@pytest.mark.parametrize(("changes", "only"), [({}, "forward"), (UNUSUAL, None)])
def test_mamba_agrees_whole_and_streamed(changes, only, tmp_path):
    model = tiny_mamba(**changes)
    program = imported("mamba", saved(model, tmp_path), tmp_path, only=only)
    examples = [{"tokens": tokens} for tokens in [*TOKENS, []]]
    results = program.call("forward", examples, "--batch=4")
    for tokens, result in zip(TOKENS, results[:-1], strict=True):
        assert_agree(result, {"logits": logits_of(model, tokens)})

    steps = program.call("forward", examples[:-1], "--carry-memory")
    whole = logits_of(model, [token for tokens in TOKENS for token in tokens])
    assert_agree({"logits": torch.cat([step["logits"] for step in steps])}, {"logits": whole})
    again = exported("mamba", program.weights, transformers.MambaForCausalLM)
    assert torch.equal(logits_of(again, TOKENS[0]), logits_of(model, TOKENS[0]))


@pytest.mark.parametrize("only", [None, slow("score")])
def test_mambas_gradients_agree(only, tmp_path):
    model, file = tiny_mamba(), tmp_path / "gradients.safetensors"
    program = imported("mamba", saved(model, tmp_path), tmp_path, only=only)
    differentiate_both(program, model, TOKENS, file)
    mixer = model.backbone.layers[0].mixer
    expected = {
        "embedding": model.backbone.embeddings.weight.grad,
        "stack.0.log_decay": mixer.A_log.grad.T,
        "stack.0.selector": mixer.x_proj.weight.grad.T,
        "stack.0.filter": mixer.conv1d.weight.grad[:, 0].T,
    }
    assert_agree({name: load_file(file)[name] for name in expected}, expected)


@on_both_engines
def test_the_bilstm_crf_agrees(engine, tmp_path):
    width, hidden, tags = 6, 7, 4
    shapes = {"embedding": [31, width], "transition": [tags, tags], "start": [tags], "end": [tags]}
    for lstm, linear in [("rightward", "from_left"), ("leftward", "from_right")]:
        shapes |= {f"{lstm}.weight": [width, 4, hidden], f"{lstm}.recurrent": [hidden, 4, hidden]}
        shapes |= {f"{lstm}.bias": [4, hidden]}
        shapes |= {f"{linear}.weight": [hidden, tags], f"{linear}.bias": [tags]}
    w = random_weights(shapes)
    sizes = {"width": width, "hidden": hidden}
    program = load(engine, "bilstm_crf", tmp_path, w, sizes, only="forward")

    lstm = torch.nn.LSTM(width, hidden, bidirectional=True)
    crf = torchcrf.CRF(tags)
    of_crf = {"transitions": w["transition"]}
    of_crf |= {f"{end}_transitions": w[end] for end in ("start", "end")}
    of_lstm = {}
    for ours, theirs in [("rightward", "l0"), ("leftward", "l0_reverse")]:
        of_lstm[f"weight_ih_{theirs}"] = w[f"{ours}.weight"].flatten(1).T
        of_lstm[f"weight_hh_{theirs}"] = w[f"{ours}.recurrent"].flatten(1).T
        of_lstm[f"bias_ih_{theirs}"] = w[f"{ours}.bias"].flatten()
        of_lstm[f"bias_hh_{theirs}"] = torch.zeros(4 * hidden).double()

    def loss_of(words, tags):
        h = torch.func.functional_call(lstm, of_lstm, w["embedding"][words])[0]
        scores = h @ torch.cat([w["from_left.weight"], w["from_right.weight"]])
        scores = scores + w["from_left.bias"] + w["from_right.bias"]
        mask = torch.ones(len(words), 1, dtype=torch.bool)
        inputs = (scores[:, None], torch.tensor(tags)[:, None], mask)
        return -torch.func.functional_call(crf, of_crf, inputs)

    examples = [{"words": words, "tags": [word % tags for word in words]} for words in TOKENS]
    file = tmp_path / "gradients.safetensors"
    empty = {"words": [], "tags": []}
    results = program.call("forward", [*examples, empty], "--batch=4", "--grad", file)
    losses = torch.stack([*(loss_of(**each) for each in examples), torch.tensor(0).double()])
    assert_agree({"loss": torch.stack([each["loss"] for each in results])}, {"loss": losses})
    gradients = torch.autograd.grad(losses.mean(), list(w.values()))
    assert_agree(load_file(file), dict(zip(w, gradients, strict=True)))


@on_both_engines
def test_linear_attention_equals_its_quadratic_form_whole_and_streamed(engine):
    q, k, v = torch.randn(3, 150, 2, 5, generator=torch.Generator().manual_seed(0)).double()
    queries, keys = torch.nn.functional.elu(torch.stack([q, k])) + 1
    weights = torch.einsum("qhd,khd->hqk", queries, keys).tril()
    expected = torch.einsum("hqk,khv->qhv", weights / weights.sum(2, keepdim=True), v)

    sizes = defines({"head": 2, "depth": 5, "value": 5})
    command = [WEFT, engine, EXAMPLES / "linear_attention.weft", *sizes, "--"]

    def attend(ends, flag):
        pieces = [
            {"q": q[a:b].tolist(), "k": k[a:b].tolist(), "v": v[a:b].tolist()} for a, b in ends
        ]
        return [each["mixed"].view(-1, 2, 5) for each in call(command, pieces, "attend", flag)]

    ends = [70, 1, 150, 64]
    for end, mixed in zip(ends, attend([(0, end) for end in ends], "--batch=4"), strict=True):
        assert_agree({"mixed": mixed}, {"mixed": expected[:end]})
    streamed = attend([(0, 65), (65, 65), (65, 66), (66, 150)], "--carry-memory")
    assert_agree({"mixed": torch.cat(streamed)}, {"mixed": expected})
