"""What Weft must agree with: transformers' XLNet, and the original recipe's optimiser."""

from collections.abc import Iterable, Sequence

import torch
from torch.nn import functional
from transformers import XLNetLMHeadModel

from bench.peers.xlnet import dense_order
from programs import Example, Tensors


class Reference:
    """Runs examples one at a time, so with no padding. Each row of a batch has its own memory."""

    def __init__(self, model: XLNetLMHeadModel, carry_memory: bool) -> None:
        self.model = model
        self.carry_memory = carry_memory
        self.memories = {}

    def encode(self, batch: Sequence[Example]) -> list[Tensors]:
        return [
            {"hidden": self.forward(self.model.transformer, row, example).last_hidden_state[0]}
            for row, example in enumerate(batch)
        ]

    def predict(self, batch: Sequence[Example]) -> list[Tensors]:
        results = []
        for row, example in enumerate(batch):
            targets = torch.tensor([example["targets"]])
            order = dense_order(torch.tensor([example["ranks"]]), targets)
            order = {name: tensor.double() for name, tensor in order.items()}
            logits = self.forward(self.model, row, example, **order).logits[0]
            labels = torch.tensor(example["tokens"])[targets[0]]
            loss = functional.cross_entropy(logits, labels, reduction="none")
            results.append({"logits": logits, "loss": loss})
        return results

    def forward(self, module: torch.nn.Module, row: int, example: Example, **inputs):
        output = module(
            torch.tensor([example["tokens"]]),
            token_type_ids=torch.tensor([example["segments"]]),
            mems=self.memories.get(row),
            use_mems=self.carry_memory,
            **inputs,
        )
        self.memories[row] = output.mems
        return output


def mean_loss(results: Iterable[Tensors]) -> torch.Tensor:
    """Over all targets, so that an example with more of them counts for more."""
    return torch.cat([result["loss"] for result in results]).mean()


class Optimizer:
    """Adam with clipping, a warm-up and a linear decline, as XLNet was pretrained with."""

    FINAL_RATE = 0.001
    EPSILON = 1e-8

    def __init__(self, model: torch.nn.Module, settings: dict[str, float], steps: int) -> None:
        self.parameters = dict(model.named_parameters())
        self.first = {name: torch.zeros_like(value) for name, value in self.parameters.items()}
        self.second = {name: torch.zeros_like(value) for name, value in self.parameters.items()}
        self.settings = settings
        self.steps = steps
        self.norms = []

    def rate(self, step: int) -> float:
        rate, warmup = self.settings["rate"], self.settings["warmup"]
        if step < warmup:
            return rate * step / warmup
        progress = (step - warmup) / (self.steps - warmup)
        return rate * (self.FINAL_RATE + (1 - self.FINAL_RATE) * (1 - progress))

    @torch.no_grad()
    def update(self, step: int) -> None:
        norm = torch.cat([value.grad.flatten() for value in self.parameters.values()]).norm().item()
        self.norms.append(norm)
        decay = self.settings["decay"]
        for name, parameter in self.parameters.items():
            gradient = parameter.grad * min(1, self.settings["clip"] / norm)
            parameter.grad = None
            first = self.first[name].lerp_(gradient, 0.1)
            second = self.second[name].lerp_(gradient.square(), 0.001)
            change = first / (second.sqrt() + self.EPSILON)
            if decay == 0:
                change *= (1 - 0.999 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
            elif "layer_norm" not in name and not name.endswith(".bias"):
                change += decay * parameter
            parameter.sub_(self.rate(step) * change)
