"""The Probabilistic Transformer tagger of examples/probabilistic_transformer.weft, in PyTorch.

A parent within REACH words has a bucket to itself, so those scores are diagonals: they are computed
on the words end to end, with no padding. Only the two far buckets are matrices, over sentences of
like length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

LABELS, CHANNELS, REACH, ITERATIONS = 128, 18, 3, 2
NEAR = 2 * REACH
DROP, PENALTY = 0.1, 4e-4
HIDDEN = -1e30

Sentence = dict[str, list[int]]


class Chunk(NamedTuple):
    """Sentences as `word`, all their words end to end, and as a padded [sentence, seq] grid."""

    words: Tensor
    tags: Tensor
    shares: Tensor
    """[word]: one over the length of its sentence."""
    cells: Tensor
    """[word]: its place in the flattened grid."""
    grid: Tensor
    """[sentence, seq]: the word in each cell, or any word for padding."""
    neighbours: Tensor
    """[word * near]: the parent of each near bucket, or any word where there is none."""
    allowed: Tensor
    """[word, 1, near + seq]: which near and far parents exist."""
    later: Tensor
    """[word, 1, seq]: which far parents follow the word."""


def make_chunk(sentences: Sequence[Sentence]) -> Chunk:
    lengths = torch.tensor([len(sentence["words"]) for sentence in sentences])
    seq = torch.arange(int(lengths.max()))
    row, position = (seq < lengths[:, None]).nonzero(as_tuple=True)
    length, last = lengths[row, None], len(row) - 1
    steps = torch.tensor([step for step in range(REACH, -REACH - 1, -1) if step])
    near, far = position[:, None] + steps, seq - position[:, None]
    allowed = [(near >= 0) & (near < length), (far.abs() > REACH) & (seq < length)]
    return Chunk(
        words=torch.tensor([word for sentence in sentences for word in sentence["words"]]),
        tags=torch.tensor([tag for sentence in sentences for tag in sentence["tags"]]),
        shares=1 / lengths[row],
        cells=row * len(seq) + position,
        grid=((lengths.cumsum(0) - lengths)[:, None] + seq).clamp(max=last),
        neighbours=(torch.arange(len(row))[:, None] + steps).clamp(0, last).flatten(),
        allowed=torch.cat(allowed, 1)[:, None],
        later=(far > 0)[:, None],
    )


def make_chunks(batch: Sequence[Sentence], cells: int) -> list[Chunk]:
    """Sorts the batch by length, and cuts it into grids of about this many cells."""
    groups: list[list[Sentence]] = []
    for sentence in sorted(batch, key=lambda sentence: -len(sentence["words"])):
        if not groups or len(groups[-1]) * len(groups[-1][0]["words"]) >= cells:
            groups.append([])
        groups[-1].append(sentence)
    return [make_chunk(group) for group in groups]


class Tagger(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        """Takes the parameters under Weft's names and in its layouts."""
        super().__init__()

        def matrix(buckets: Tensor) -> nn.Parameter:
            return nn.Parameter(buckets.reshape(-1, LABELS, LABELS).transpose(0, 1).flatten(1))

        ternary = weights["ternary"]
        self.later, self.near, self.earlier = map(matrix, ternary.split([1, NEAR, 1]))
        self.unary = nn.Parameter(weights["unary"])
        self.tag_weight = nn.Parameter(weights["tag_weight"])
        self.tag_bias = nn.Parameter(weights["tag_bias"])

    def penalty(self) -> Tensor:
        norms = [part.norm() for part in (self.later, self.near, self.earlier)]
        return PENALTY * torch.stack(norms).square().sum().sqrt()

    def messages(self, beliefs: Tensor, chunk: Chunk) -> Tensor:
        """Updates the parents from the labels' beliefs, and returns what they tell the labels."""
        sentences, seq = chunk.grid.shape

        def packed(padded: Tensor) -> Tensor:
            return padded.reshape(sentences * seq, -1).index_select(0, chunk.cells)

        def padded(rows: Tensor) -> Tensor:
            zeros = rows.new_zeros(sentences * seq, CHANNELS, seq)
            return zeros.index_copy(0, chunk.cells, rows).view(sentences, -1, seq)

        near_keys = beliefs.index_select(0, chunk.neighbours)[:, None]
        near_queries = (beliefs @ self.near).view(-1, CHANNELS, LABELS)
        near_scores = (near_keys @ near_queries.mT).view(-1, NEAR, CHANNELS).mT
        keys = functional.embedding(chunk.grid, beliefs)
        far = [self.later, self.earlier]
        far_queries = [(keys @ matrix).view(sentences, -1, LABELS) for matrix in far]
        later, earlier = (packed(q @ keys.mT).view(-1, CHANNELS, seq) for q in far_queries)
        scores = torch.cat([near_scores, later.where(chunk.later, earlier)], 2)

        parents = (LABELS * scores).where(chunk.allowed, HIDDEN).softmax(2) * chunk.allowed
        near, distant = functional.dropout(parents, DROP, self.training).split([NEAR, seq], 2)

        near = near.mT.reshape(-1, 1, CHANNELS)
        result: Tensor = (near.mT @ near_keys).view(len(beliefs), -1) @ self.near.T
        result = result.index_add(0, chunk.neighbours, (near @ near_queries).squeeze(1))
        for side, matrix, queries in zip(
            [chunk.later, ~chunk.later], far, far_queries, strict=True
        ):
            weights = padded(distant * side)
            as_dependent = (weights @ keys).view(sentences, seq, -1) @ matrix.T
            result = result + packed(as_dependent.baddbmm(weights.mT, queries))
        return result

    def forward(self, unary: Tensor, chunk: Chunk) -> Tensor:
        logits = unary
        for _ in range(ITERATIONS):
            logits = unary + self.messages(logits.softmax(1), chunk)
            logits = functional.dropout(logits, DROP, self.training)
        return self.tag_bias.addmm(logits, self.tag_weight)
