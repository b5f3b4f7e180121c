"""Small models of transformers with random weights, and their way into Weft and back."""

from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from programs import EXAMPLES, WEFT, Argument, Program, run

LABELS = dict(enumerate(["O", "B-LOC", "I-LOC"]))


def served(name: str) -> str:
    try:
        snapshot_download(name, allow_patterns="config.json")
    except OSError:
        pytest.skip(f"the hub does not serve {name} here")
    return name


def randomized(model):
    """Fresh biases are 0 and fresh scales 1, which would hide a mistaken mapping."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_scale = name.endswith("weight") and parameter.dim() == 1
        torch.nn.init.normal_(parameter, mean=float(is_scale), std=0.3)
    return model.eval()


def tiny_gpt2():
    config = transformers.GPT2Config(vocab_size=31, n_positions=11, n_embd=12, n_layer=2, n_head=3)
    return randomized(transformers.GPT2LMHeadModel(config))


def tiny_bert(kind, **changes):
    config = transformers.BertConfig(
        vocab_size=31,
        hidden_size=12,
        num_hidden_layers=2,
        num_attention_heads=3,
        intermediate_size=20,
        **{"id2label": LABELS} | changes,
    )
    return randomized(kind(config))


def tiny_xlnet(kind=transformers.XLNetLMHeadModel, **changes):
    sizes = {"vocab_size": 31, "d_model": 12, "n_layer": 2, "n_head": 3, "d_inner": 20}
    return randomized(kind(transformers.XLNetConfig(**sizes | changes)))


def saved(model, folder: Path) -> Path:
    model.save_pretrained(folder / "saved")
    return folder / "saved"


def imported(
    example: str, checkpoint: Argument, folder: Path, *defines: str, only: str | None = None
) -> Program:
    """On the interpreter, unless `only` names the entry or task to compile."""
    source, weights = EXAMPLES / f"{example}.weft", folder / "weights"
    run(WEFT, "import", source, checkpoint, "-o", weights, *defines)
    engine = ["run", "--only", only] if only else ["interpret"]
    return Program([WEFT, *engine, source, "--config", weights, "--"], weights)


def exported(example: str, weights: Path, kind):
    """The weights as a model of transformers, which must find all its tensors among them."""
    folder = weights.with_name("exported")
    run(WEFT, "export", EXAMPLES / f"{example}.weft", weights, "-o", folder)
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    assert not report["unexpected_keys"]
    return model.eval()


@torch.no_grad()
def outputs_of(model, tokens, **inputs):
    """For a batch of one example."""
    inputs = {name: torch.tensor([values]) for name, values in inputs.items()}
    return model(torch.tensor([tokens]), **inputs)


def logits_of(model, tokens, **inputs):
    return outputs_of(model, tokens, **inputs).logits[0].double()


def differentiate_both(program, model, texts, file):
    """Leaves the gradients of one loss in `file`, and in the parameters of `model`."""
    examples = [{"tokens": tokens, "following": tokens[::-1]} for tokens in texts]
    program.call("score", examples, f"--batch={len(texts)}", "--grad", file)
    logits = torch.cat([model(torch.tensor([tokens])).logits[0] for tokens in texts])
    following = torch.tensor([token for each in examples for token in each["following"]])
    torch.nn.functional.cross_entropy(logits, following).backward()
