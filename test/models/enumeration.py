"""Every structure of a small case, one by one."""

from itertools import groupby, product

import torch


def alignments(frames, tokens, labels):
    def spelled(path):
        return [token for token, _ in groupby(path) if token != 0]

    return [path for path in product(range(tokens), repeat=frames) if spelled(path) == labels]


def is_tree(heads, single_root=True):
    """A root is its own head."""
    tops = list(heads)
    for _ in heads:
        tops = [heads[top] for top in tops]
    return all(heads[top] == top for top in tops) and (not single_root or len(set(tops)) <= 1)


def is_projective(heads):
    spans = [sorted((word, -1 if head == word else head)) for word, head in enumerate(heads)]
    return not any(a < c < b < d for a, b in spans for c, d in spans)


def trees(words, single_root, projective):
    return [
        heads
        for heads in product(range(words), repeat=words)
        if is_tree(heads, single_root) and (not projective or is_projective(heads))
    ]


def distribution(scores, structures, rest=lambda _: 0):
    """A structure picks one column in each row of `scores`, and `rest` is what else it scores."""
    picks = torch.zeros(len(structures), *scores.shape, dtype=scores.dtype)
    for index, structure in enumerate(structures):
        picks[index, range(len(structure)), list(structure)] = 1
    totals = torch.stack(
        [(pick * scores).sum() + rest(each) for pick, each in zip(picks, structures, strict=True)]
    )
    return {
        "log_partition": totals.logsumexp(0),
        "marginals": torch.einsum("s,src->rc", totals.softmax(0), picks),
        "best": torch.tensor(structures[totals.argmax()], dtype=torch.float64),
    }
