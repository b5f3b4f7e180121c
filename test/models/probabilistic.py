"""The Probabilistic Transformer's updates, written out by hand for one sentence.

No message here is found by differentiating an energy, which is how the compiler finds them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, einsum

from programs import Tensors


@dataclass(frozen=True)
class Variant:
    """Each field is the setting of the same name in the examples."""

    label: int = 5
    channel: int = 3
    bucket: int = 8
    rank: int = 4
    feature: int = 4
    iterations: int = 3
    scores: str = "full"
    root_labels: int = 0
    globals: str = "none"
    synchronous: bool = False
    label_step: float = 1.0
    head_step: float = 1.0
    label_damping: float = 0.0
    head_damping: float = 0.0
    label_weight: float = 1.0
    head_weight: float = 1.0
    drop: float = 0.0
    penalty: float = 0.0

    def shapes(self, vocab: int) -> dict[str, list[int]]:
        k, c, d, r = self.bucket, self.channel, self.label, self.rank
        shapes = {
            "full": {"ternary": [k, c, d, d]},
            "uv": {"u": [k, c, d, r], "v": [k, c, d, r]},
            "uvw": {"u": [k, d, r], "v": [k, d, r], "w": [k, c, r]},
        }[self.scores] | {"unary": [vocab, d]}
        if self.root_labels:
            shapes["root_scores"] = [c, d, self.root_labels]
        if self.globals != "none":
            shapes["feature_scores"] = [1 if self.globals == "single-split" else c, self.feature, d]
        return shapes


class Encoding(NamedTuple):
    labels: Tensor
    parents: Tensor
    root: Tensor


def bucket_of(distance: int, buckets: int) -> int:
    gamma = buckets // 2 - 1
    if buckets == 1 or distance < -gamma:
        return 0
    if distance > gamma:
        return 2 * gamma + 1
    return distance + gamma + 1 if distance < 0 else distance + gamma


def ternary_of(weights: Tensors) -> Tensor:
    if "w" in weights:
        return einsum("kal,kbl,kcl->kcab", weights["u"], weights["v"], weights["w"])
    if "u" in weights:
        return einsum("kcal,kcbl->kcab", weights["u"], weights["v"])
    return weights["ternary"]


class Choice:
    """The logits and beliefs of variables that pick a parent or a feature."""

    def __init__(self, variant: Variant, drop: Callable[[Tensor], Tensor], allowed: Tensor) -> None:
        self.variant, self.drop, self.allowed = variant, drop, allowed
        self.logits = torch.ones(allowed.shape, dtype=torch.float64)
        self.belief = self.softmax()

    def softmax(self) -> Tensor:
        return self.logits.masked_fill(~self.allowed, -1e300).softmax(-1) * self.allowed

    def update(self, scores: Tensor, first: bool) -> None:
        variant = self.variant
        beta, weight = variant.head_damping, variant.head_weight / variant.label
        self.logits = beta * self.logits + (1 - beta) * scores / weight
        if variant.synchronous:
            self.logits = self.drop(self.logits)
        alpha = 1 if first and not variant.synchronous else variant.head_step
        self.belief = (1 - alpha) * self.belief + alpha * self.softmax()
        if not variant.synchronous:
            self.belief = self.drop(self.belief)


class Labels:
    def __init__(self, variant: Variant, drop: Callable[[Tensor], Tensor], logits: Tensor) -> None:
        self.variant, self.drop = variant, drop
        self.logits, self.belief = logits, logits.softmax(-1)

    def update(self, scores: Tensor) -> None:
        variant = self.variant
        alpha, beta = variant.label_step, variant.label_damping
        self.logits = self.drop(beta * self.logits + (1 - beta) * scores / variant.label_weight)
        self.belief = (1 - alpha) * self.belief + alpha * self.logits.softmax(-1)


def encode(
    variant: Variant,
    weights: Tensors,
    words: list[int],
    drop: Callable[[Tensor], Tensor] = lambda x: x,
) -> Encoding:
    """Words are i and j, labels a and b, channels c, the root's labels s and features g."""
    n, d, h = len(words), variant.label, variant.channel
    unary = weights["unary"][words]
    buckets = [[bucket_of(i - j, variant.bucket) for j in range(n)] for i in range(n)]
    ternary = ternary_of(weights)[torch.tensor(buckets)]
    # What a variant lacks is an empty tensor, which adds nothing.
    rooted = weights.get("root_scores", unary.new_zeros(h, d, 0))
    features = weights.get("feature_scores", unary.new_zeros(h, 0, d))
    none = unary.new_zeros(h, 0, d)
    shared, apart = (features, none) if variant.globals == "all-dep" else (none, features)
    roots = min(variant.root_labels, 1)
    widths = [n, roots, shared.shape[1]]

    z = Labels(variant, drop, unary)
    root = Labels(variant, drop, unary.new_zeros(variant.root_labels))
    parent = Choice(variant, drop, ~torch.eye(n, sum(widths), dtype=torch.bool).expand(h, -1, -1))
    topic = Choice(variant, drop, torch.ones(len(apart), n, apart.shape[1], dtype=torch.bool))
    for turn in range(variant.iterations):
        q, p, earlier = z.belief, root.belief, parent.belief
        scores = [
            einsum("ia,jb,ijcab->cij", q, q, ternary),
            einsum("ia,s,cas->ci", q, p, rooted)[:, :, None][:, :, :roots],
            einsum("ia,cga->cig", q, shared),
        ]
        parent.update(torch.cat(scores, -1), first=turn == 0)
        topic.update(einsum("ia,cga->cig", q, apart), first=turn == 0)
        heard = earlier if variant.synchronous else parent.belief
        to_words, to_root, to_features = heard.split(widths, -1)
        z.update(
            unary
            + einsum("cij,jb,ijcab->ia", to_words, q, ternary)
            + einsum("cji,jb,jicba->ia", to_words, q, ternary)
            + einsum("ci,s,cas->ia", to_root.sum(-1), p, rooted)
            + einsum("cig,cga->ia", to_features, shared)
            + einsum("cig,cga->ia", topic.belief, apart)
        )
        root.update(einsum("ci,ia,cas->s", to_root.sum(-1), q, rooted))
    return Encoding(z.logits, parent.belief[:, :, :n], root.logits)
