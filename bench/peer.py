"""XLNet's PyTorch side: transformers' model, eager, in f32. It runs in a process of its own."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional
from transformers import XLNetConfig, XLNetLMHeadModel, XLNetModel
from transformers.utils import logging

from bench.workloads import XLNET_WORKLOADS, Workload


def dense_order(ranks: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
    """Ranks [batch, seq] and target positions [batch, target], as transformers takes them."""
    keys, queries = ranks[:, None, :], ranks[:, :, None]
    return {
        "perm_mask": ((keys > 0) & (keys >= queries)).float(),
        "target_mapping": functional.one_hot(targets, ranks.shape[1]).float(),
    }


def random_text(workload: Workload) -> dict[str, torch.Tensor]:
    segments = (torch.arange(workload.length) >= workload.length // 2).long()
    return {
        "input_ids": torch.randint(workload.size.vocab, (workload.batch, workload.length)),
        "token_type_ids": segments.repeat(workload.batch, 1),
    }


def prepare(workload: Workload, folder: Path) -> None:
    """Writes a random checkpoint and, for the encoder, an example and its result."""
    size = workload.size
    config = XLNetConfig(
        n_layer=size.layers,
        d_model=size.width,
        n_head=size.heads,
        d_inner=size.inner,
        vocab_size=size.vocab,
    )
    if workload.trains:
        config.mem_len, config.reuse_len = workload.memory, workload.reuse
    model = XLNetLMHeadModel(config).eval()
    model.save_pretrained(folder)
    if workload.trains:
        return
    text = random_text(workload)
    with torch.inference_mode():
        hidden = model.transformer(**text, use_mems=False).last_hidden_state[0]
    example = {
        "tokens": text["input_ids"][0].tolist(),
        "segments": text["token_type_ids"][0].tolist(),
    }
    (folder / "example.jsonl").write_text(json.dumps(example) + "\n")
    torch.save(hidden, folder / "hidden.pt")


def measure_error(folder: Path) -> float:
    """How far Weft's result is from ours, as a fraction of the largest entry."""
    expected = torch.load(folder / "hidden.pt")
    actual = torch.tensor(json.loads((folder / "result.jsonl").read_text())["hidden"])
    return float((actual - expected).abs().max() / expected.abs().max())


def encoding_step(workload: Workload, folder: Path) -> Callable[[], None]:
    model = XLNetModel.from_pretrained(folder).eval()
    text = random_text(workload)

    def step() -> None:
        with torch.inference_mode():
            model(**text, use_mems=False)

    return step


def training_step(workload: Workload, folder: Path) -> Callable[[], None]:
    model = XLNetLMHeadModel.from_pretrained(folder).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    text = random_text(workload)
    targets = torch.rand(workload.batch, workload.length).argsort()[:, : workload.targets]
    order = torch.arange(1, workload.targets + 1).repeat(workload.batch, 1)
    ranks = torch.zeros_like(text["input_ids"]).scatter(1, targets, order)
    inputs = text | dense_order(ranks, targets) | {"labels": text["input_ids"].gather(1, targets)}
    shape = (workload.memory, workload.batch, workload.size.width)
    memory = [torch.randn(shape) for _ in range(workload.size.layers)]

    def step() -> None:
        output = model(**inputs, mems=memory, use_mems=True)
        output.loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        memory[:] = output.mems

    return step


def median_ms(step: Callable[[], None], repeat: int) -> float:
    step()
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["prepare", "compare", "time"])
    parser.add_argument("workload", choices=XLNET_WORKLOADS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--repeat", type=int, required=True)
    options = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)

    workload = XLNET_WORKLOADS[options.workload]
    if options.action == "prepare":
        prepare(workload, options.folder)
    elif options.action == "compare":
        print(json.dumps({"error": measure_error(options.folder)}))
    else:
        make_step = training_step if workload.trains else encoding_step
        step = make_step(workload, options.folder)
        print(json.dumps({"median_ms": median_ms(step, options.repeat)}))


if __name__ == "__main__":
    main()
