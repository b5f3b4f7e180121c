"""GPT-2's PyTorch sides: transformers' model in a bare greedy loop, with its keys and values."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, GPT2Config, GPT2LMHeadModel

from bench.peers.mode import Mode
from bench.peers.serving import Subject
from bench.workloads import Model, Workload
from bench.workshop import read_lines

# With the usual 0.02 a random model repeats one token, which would make a weak comparison.
DEVIATION = 0.06


def write_checkpoint(model: Model, folder: Path) -> None:
    config = GPT2Config(
        n_layer=model.layers,
        n_embd=model.width,
        n_head=model.heads,
        vocab_size=model.vocab,
        initializer_range=DEVIATION,
    )
    GPT2LMHeadModel(config).save_pretrained(folder)


class Decoder(nn.Module):
    """Returns its own next inputs: the likeliest token, then each layer's keys and values."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.model = GPT2LMHeadModel.from_pretrained(workload.model.checkpoint)
        self.eval()

    def forward(self, tokens: Tensor, past: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        cache: Any = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(tokens, cache=cache, logits_to_keep=1).logits
        return logits.argmax(2), [part for at in cache.layers for part in (at.keys, at.values)]


def first_inputs(workload: Workload, rows: int) -> tuple[Tensor, list[Tensor]]:
    model = workload.model
    shape = (1, model.heads, rows, model.width // model.heads)
    tokens = torch.tensor([read_lines(workload.examples)[0]["tokens"]])
    return tokens, [torch.zeros(shape) for _ in range(2 * model.layers)]


def generation(workload: Workload, mode: Mode) -> Subject:
    decoder, prompt = Decoder(workload), first_inputs(workload, rows=0)
    next_token = mode.compile(decoder, dynamic=True, frozen=True)

    @torch.inference_mode()
    def step() -> list[int]:
        inputs = decoder(*prompt)
        added = [inputs[0].item()]
        while len(added) < workload.length:
            inputs = next_token(*inputs)
            added.append(inputs[0].item())
        return added

    return Subject(step)


def export(workload: Workload) -> Any:
    tokens, past = first_inputs(workload, rows=3)
    free = torch.export.Dim.DYNAMIC
    shapes = ({1: free}, [{2: free}] * len(past))
    return torch.onnx.export(Decoder(workload), (tokens, past), dynamic_shapes=shapes)
