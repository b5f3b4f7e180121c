"""Weft's built-ins in PyTorch. A tensor has an axis for each name, of size 1 if it lacks it."""

import math
from contextlib import contextmanager
from contextvars import ContextVar

import torch

AXES = ["seq", "seq'", "a", "a'", "b", "c", "vocab", "reach"]
LARGEST = torch.finfo(torch.float32).max
TERM_ERROR = ContextVar("TERM_ERROR", default=0.0)


def axis(dim):
    return AXES.index(dim)


def place(tensor, dims):
    """From a tensor whose axes are `dims`."""
    absent = [dim for dim in AXES if dim not in dims]
    order = [[*dims, *absent].index(dim) for dim in AXES]
    return tensor.reshape([*tensor.shape, *[1] * len(absent)]).permute(order)


def extract(tensor, dims):
    kept = [axis(dim) for dim in dims]
    rest = [index for index in range(len(AXES)) if index not in kept]
    return tensor.permute(kept + rest).reshape([tensor.shape[index] for index in kept])


@contextmanager
def rounding_terms(error):
    """Each term of a sum is off by up to this fraction, as in a matmul of rounded factors."""
    token = TERM_ERROR.set(error)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            yield
    finally:
        TERM_ERROR.reset(token)


def total(x, *dims):
    if TERM_ERROR.get() and x.is_floating_point():
        x = x * (1 + TERM_ERROR.get() * (2 * torch.rand_like(x) - 1))
    return x.sum([axis(dim) for dim in dims], keepdim=True)


def count(x, dim, where):
    return total(torch.ones_like(x, dtype=torch.int64) * where, dim)


def masked_sum(x, dim, where):
    return total(torch.where(where, x, 0), dim)


def masked_mean(x, dim, where):
    return masked_sum(x, dim, where) / count(x, dim, where).clamp(min=1)


def masked_max(x, dim, where):
    shown = torch.where(where, x, -math.inf)
    top = shown.amax(axis(dim), keepdim=True) if shown.shape[axis(dim)] else total(shown, dim)
    return torch.where(count(x, dim, where) > 0, top, -LARGEST)


def softmax(x, dim, where):
    sees_any = count(x, dim, where) > 0
    scores = torch.where(sees_any, torch.where(where, x, -math.inf), 0)
    return torch.where(where, scores.softmax(axis(dim)), 0)


def attention(scores, values, dim, where):
    return total(softmax(scores, dim, where) * values, dim)


def read(x, dim, index):
    """`x[dim: index] else 0`."""
    size = x.shape[axis(dim)]
    padded = torch.cat([x, torch.zeros_like(total(x, dim))], axis(dim))
    inside = torch.where((index >= 0) & (index < size), index, size)
    return torch.take_along_dim(padded, inside, axis(dim))


def rename(x, old, new):
    return x.transpose(axis(old), axis(new))


def clamp(x, low, high):
    """At either end the gradient is `x`'s, as in PyTorch 2.10. Later versions differ."""
    return torch.where((x >= low) & (x <= high), x, torch.clamp(x, low, high))


def only_where(condition, function, x):
    """`function(x)`, made harmless to the gradient where `condition` is going to hide it."""
    return function(torch.where(condition, x, 1))
