"""Transformer-XL written out in float64, with dense scores and every cluster at every position."""

import itertools
from dataclasses import dataclass, field

import torch
from torch.nn import functional

from programs import Tensors


@dataclass(frozen=True)
class Settings:
    """Those of the example, at sizes that no vector divides."""

    layers: int = 2
    vocab: int = 23
    width: int = 10
    embed: int = 13
    head: int = 3
    depth: int = 5
    inner: int = 11
    norm_first: bool = False
    shared_biases: bool = True
    memory_length: int = 7
    same_length: bool = False
    clamp_length: int = 0
    cut1: int = 6
    cut2: int = 14
    cut3: int = 0
    divisor: int = 2
    tied_projections: bool = True


@dataclass
class TransformerXL:
    """A weight is drawn when it is first used, under the name that the example gives it."""

    settings: Settings
    weights: Tensors = field(default_factory=dict)
    memories: dict[tuple[int, int], torch.Tensor] = field(default_factory=dict)

    def weight(self, name: str, *shape: int, mean: float = 0) -> torch.Tensor:
        if name not in self.weights:
            generator = torch.Generator().manual_seed(len(self.weights))
            drawn = mean + 0.3 * torch.randn(shape, generator=generator)
            self.weights[name] = drawn.double().requires_grad_()
        return self.weights[name]

    def linear(self, name: str, x: torch.Tensor, size: int) -> torch.Tensor:
        return x @ self.weight(f"{name}.weight", x.shape[1], size) + self.weight(
            f"{name}.bias", size
        )

    def norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        width = self.settings.width
        scale, bias = (
            self.weight(f"{name}.scale", width, mean=1),
            self.weight(f"{name}.bias", width),
        )
        return functional.layer_norm(x, [width], scale, bias, eps=1e-5)

    def attend(self, layer: str, context: torch.Tensor, length: int) -> torch.Tensor:
        s = self.settings
        wq, wk, wv, wr, wo = (
            self.weight(f"{layer}.w{role}", s.width, s.head, s.depth) for role in "qkvro"
        )
        owner = "biases" if s.shared_biases else f"{layer}.bias"
        content, position = (
            self.weight(f"{owner}.{name}", s.head, s.depth) for name in ["content", "position"]
        )
        places = torch.arange(len(context))
        distance = places[-length:, None] - places
        hidden = (distance < 0) | (s.same_length & (distance >= s.memory_length))
        frequency = 10000 ** (-torch.arange(0, s.width, 2).double() / s.width)
        angle = distance.clamp(max=s.clamp_length or len(context))[..., None] * frequency
        r = torch.einsum("ijd,dne->ijne", torch.cat([angle.sin(), angle.cos()], 2), wr)
        q, k, v = (torch.einsum("jd,dne->jne", context, w) for w in [wq, wk, wv])
        scores = torch.einsum("ine,jne->nij", q[-length:] + content, k)
        scores = scores + torch.einsum("ine,ijne->nij", q[-length:] + position, r)
        shares = (scores / s.depth**0.5).masked_fill(hidden, -torch.inf).softmax(2)
        return torch.einsum("nij,jne,dne->id", shares, v, wo)

    def feed(self, layer: str, x: torch.Tensor) -> torch.Tensor:
        inner = self.linear(f"{layer}.expand", x, self.settings.inner).relu()
        return self.linear(f"{layer}.contract", inner, self.settings.width)

    def layer(self, row: int, number: int, h: torch.Tensor) -> torch.Tensor:
        name = f"stack.{number}"
        context = torch.cat([self.memories.get((row, number), h[:0]), h])
        forgotten = max(len(context) - self.settings.memory_length, 0)
        self.memories[row, number] = context[forgotten:].detach()
        if self.settings.norm_first:
            h = h + self.attend(name, self.norm(f"{name}.attention_norm", context), len(h))
            return h + self.feed(name, self.norm(f"{name}.feed_norm", h))
        h = self.norm(f"{name}.attention_norm", h + self.attend(name, context, len(h)))
        return self.norm(f"{name}.feed_norm", h + self.feed(name, h))

    def clusters(self):
        """Each one's table and bias, and the projections of its input and its output."""
        s = self.settings
        cuts = [0, *filter(None, [s.cut1, s.cut2, s.cut3]), s.vocab]
        for number, (low, high) in enumerate(itertools.pairwise(cuts)):
            name = f"rare.{number - 1}" if number else "common"
            narrow = s.embed // s.divisor**number
            into = f"{name}.input" if number and s.divisor > 1 else "projection"
            out = into if number and s.tied_projections else f"{name}.output"
            projections = [
                torch.eye(narrow).double()
                if s.divisor == 1 and s.embed == s.width
                else self.weight(f"{each}.weight", narrow, s.width)
                for each in [into, out]
            ]
            table = self.weight(f"{name}.table", high - low, narrow)
            yield table, self.weight(f"{name}.bias", high - low), *projections

    def log_probabilities(self, tokens: list[int], row: int = 0) -> torch.Tensor:
        clusters = list(self.clusters())
        embedding = torch.cat([table @ into for table, _, into, _ in clusters])
        h = embedding[tokens] * self.settings.width**0.5
        for number in range(self.settings.layers):
            h = self.layer(row, number, h)

        common, *rare = (h @ out.T @ table.T + bias for table, bias, _, out in clusters)
        if not rare:
            return common.log_softmax(1)
        gates = self.linear("choice.gate", h @ clusters[0][3].T, len(rare))
        first = torch.cat([common, gates], 1).log_softmax(1)
        words, *gates = first.split([common.shape[1]] + [1] * len(rare), 1)
        tails = (gate + logits.log_softmax(1) for gate, logits in zip(gates, rare, strict=True))
        return torch.cat([words, *tails], 1)

    def score(self, example: dict[str, list[int]], row: int = 0) -> Tensors:
        found = self.log_probabilities(example["tokens"], row)
        return {"loss": -found[range(len(found)), example["following"]]}
