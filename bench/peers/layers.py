"""The layers of bench/layers.weft under torch.compile, and the inputs of both sides."""

import argparse
from collections.abc import Callable

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from bench import layers as work
from bench.peers.serving import Subject, measure_error, replying, serve
from bench.peers.structured import write_lines
from bench.workshop import read_lines

WIDTH, HEADS, DEPTH, SIDE = 256, 4, 64, 32
parameters: dict[str, Tensor] = {}


def param(name: str, *shape: int) -> Tensor:
    """Drawn when first asked for, under the name and in the layout that Weft gives it."""
    if name not in parameters:
        parameters[name] = (torch.randn(shape) * 0.06).requires_grad_()
    return parameters[name]


def project(x: Tensor, name: str, outputs: int) -> Tensor:
    return x @ param(f"net.{name}.weight", x.shape[-1], outputs)


def norm(x: Tensor) -> Tensor:
    width = x.shape[-1]
    return functional.layer_norm(
        x, [width], param("net.norm.scale", width), param("net.norm.bias", width)
    )


def heads(x: Tensor, name: str) -> Tensor:
    y = x @ param(f"net.{name}", WIDTH, HEADS, DEPTH).flatten(1)
    result: Tensor = y.unflatten(-1, (HEADS, DEPTH)).transpose(-2, -3)
    return result


def split(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return heads(x, "heads.query"), heads(x, "heads.key"), heads(x, "heads.value")


def merge(y: Tensor) -> Tensor:
    output = param("net.heads.output", HEADS, DEPTH, WIDTH)
    return y.transpose(-2, -3).flatten(-2) @ output.flatten(0, 1)


def distances(x: Tensor) -> Tensor:
    places = torch.arange(x.shape[1])
    return places[:, None] - places


def differential(x: Tensor) -> Tensor:
    q, k, v = split(x)
    # Weft's block has these too.
    param("net.noise.value", WIDTH, HEADS, DEPTH), param("net.noise.output", HEADS, DEPTH, WIDTH)
    signal = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    q, k = heads(x, "noise.query"), heads(x, "noise.key")
    noise = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    return merge(signal - param("net.strength", HEADS)[:, None, None] * noise)


def talking_heads(x: Tensor) -> Tensor:
    q, k, v = split(x)
    scores = torch.einsum("bhij,hg->bgij", q / 8 @ k.mT, param("net.before", HEADS, HEADS))
    weights = torch.einsum("bgij,hg->bhij", scores.softmax(-1), param("net.after", HEADS, HEADS))
    return merge(weights @ v)


def retention(x: Tensor) -> Tensor:
    q, k, v = split(x)
    decay = torch.log(1 - 2 ** (-5.0 - torch.arange(HEADS)))[:, None, None]
    mask = torch.exp(decay * distances(x).clamp(min=0)).tril()
    return merge(functional.rms_norm((q / 8 @ k.mT * mask) @ v, [DEPTH], eps=1e-5))


def forgetting(x: Tensor) -> Tensor:
    q, k, v = split(x)
    kept = functional.logsigmoid(project(x, "gate", HEADS) + 4).cumsum(1).mT
    bias = (kept[..., None] - kept[..., None, :]).masked_fill(distances(x) < 0, -torch.inf)
    return merge(functional.scaled_dot_product_attention(q, k, v, bias))


def additive(x: Tensor) -> Tensor:
    pairs = torch.tanh(project(x, "ask", 32)[:, :, None] + project(x, "answer", 32)[:, None])
    return (pairs * param("net.score", 32)).sum(-1).softmax(-1) @ x


def conformer(x: Tensor) -> Tensor:
    gated = project(x, "value", WIDTH) * project(x, "gate", WIDTH).sigmoid()
    filters = param("net.filter", 31, WIDTH).T[:, None]
    mixed = functional.conv1d(gated.mT, filters, padding=15, groups=WIDTH).mT
    return project(functional.silu(norm(mixed)), "output", WIDTH)


def kan(x: Tensor) -> Tensor:
    bases = torch.exp(-(((x[..., None] - torch.linspace(-2, 2, 8)) * 7 / 4) ** 2))
    splines = bases.flatten(-2) @ param("net.weight", WIDTH, 8, WIDTH).flatten(0, 1)
    return splines + project(functional.silu(x), "base", WIDTH)


def quantizer(x: Tensor) -> Tensor:
    book = param("net.book", 1024, WIDTH)
    squares = book.square().sum(-1) - 2 * x @ book.T + x.square().sum(-1, keepdim=True)
    nearest = functional.embedding(squares.argmin(-1), book)
    return x + (nearest - x).detach() + (nearest - x.detach()).square()


def soft_experts(x: Tensor) -> Tensor:
    logits = x @ param("net.places", WIDTH, 16, 8).flatten(1)
    slots = (logits.softmax(1).mT @ x).unflatten(1, (16, 8))
    inner = functional.gelu(torch.einsum("besw,ewi->besi", slots, param("net.up", 16, WIDTH, 512)))
    results = torch.einsum("besi,eiw->besw", inner, param("net.down", 16, 512, WIDTH))
    return logits.softmax(-1) @ results.flatten(1, 2)


def swin(x: Tensor) -> Tensor:
    span, across = 8, SIDE // 8
    shifted = x.unflatten(1, (SIDE, SIDE)).roll((-span // 2, -span // 2), (1, 2))
    windows = shifted.reshape(-1, across, span, across, span, WIDTH).transpose(2, 3)
    row, column = torch.arange(span * span) // span, torch.arange(span * span) % span
    table = param("net.bias", 2 * span - 1, 2 * span - 1, HEADS)
    bias = table[row[:, None] - row + span - 1, column[:, None] - column + span - 1]
    q, k, v = split(windows.reshape(-1, span * span, WIDTH))
    y = merge(functional.scaled_dot_product_attention(q, k, v, bias.permute(2, 0, 1)[None]))
    image = y.reshape(windows.shape).transpose(2, 3).reshape(shifted.shape)
    return image.roll((span // 2, span // 2), (1, 2)).flatten(1, 2)


def gmlp(x: Tensor) -> Tensor:
    gate = param("net.spatial", work.LENGTH, work.LENGTH) @ norm(
        functional.gelu(project(x, "right", 512))
    )
    return project(functional.gelu(project(x, "left", 512)) * (gate + 1), "output", WIDTH)


def triangle(x: Tensor) -> Tensor:
    edges = x.unflatten(1, (SIDE, SIDE))
    a = project(edges, "left", 128) * project(edges, "left_gate", 128).sigmoid()
    b = project(edges, "right", 128) * project(edges, "right_gate", 128).sigmoid()
    return project(norm(torch.einsum("bikc,bjkc->bijc", a, b)), "output", WIDTH).flatten(1, 2)


def subject_of(name: str, action: str) -> Subject | None:
    layer: Callable[[Tensor], Tensor] = globals()[name.replace("-", "_")]
    x = torch.randn(work.BATCH, work.LENGTH, WIDTH)
    parameters["gain"] = torch.ones(WIDTH, requires_grad=True)

    def energy(inputs: Tensor) -> Tensor:
        return layer(inputs * parameters["gain"]).square().mean(-1)

    with torch.no_grad():
        outputs = energy(x).numpy()
    if action == "write":
        save_file({key: each.detach() for key, each in parameters.items()}, work.WEIGHTS)
        write_lines(work.EXAMPLES, [{"x": example.tolist()} for example in x])
        return None
    compiled = torch.compile(energy)
    optimizer = torch.optim.SGD(parameters.values(), lr=1e-6, fused=True)

    def forward() -> None:
        with torch.no_grad():
            compiled(x)

    def fit() -> None:
        compiled(x).mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    step = forward if action == "forward" else fit
    step()
    return Subject(step, outputs)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("layer", choices=work.LAYERS)
    parser.add_argument("action", choices=["write", *work.STEPS])
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    with replying() as replies:
        if subject := subject_of(options.layer, options.action):
            ours = np.ravel([row["energy"] for row in read_lines(work.RESULTS)])
            serve(subject, lambda theirs: measure_error(ours, theirs), replies)


if __name__ == "__main__":
    main()
