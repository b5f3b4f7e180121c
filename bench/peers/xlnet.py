"""XLNet's PyTorch sides, on transformers' model."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import XLNetConfig, XLNetLMHeadModel, XLNetModel

from bench.peers.mode import Mode
from bench.peers.serving import Subject
from bench.workloads import Model, Workload
from bench.workshop import read_lines


def dense_order(ranks: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Ranks [batch, seq] and target positions [batch, target], as transformers takes them."""
    keys, queries = ranks[:, None, :], ranks[:, :, None]
    return {
        "perm_mask": ((keys > 0) & (keys >= queries)).float(),
        "target_mapping": functional.one_hot(targets, ranks.shape[1]).float(),
    }


def write_checkpoint(model: Model, folder: Path) -> None:
    config = XLNetConfig(
        n_layer=model.layers,
        d_model=model.width,
        n_head=model.heads,
        d_inner=4 * model.width,
        vocab_size=model.vocab,
    )
    XLNetLMHeadModel(config).save_pretrained(folder)


def read_batch(workload: Workload, device: str = "cpu") -> dict[str, Tensor]:
    examples = read_lines(workload.examples)
    return {
        name: torch.tensor([each[name] for each in examples], device=device) for name in examples[0]
    }


class Encoder(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.model = XLNetModel.from_pretrained(workload.model.checkpoint)
        self.eval()

    def forward(self, tokens: Tensor, segments: Tensor) -> Any:
        return self.model(tokens, token_type_ids=segments, use_mems=False).last_hidden_state


def encoding(workload: Workload, mode: Mode) -> Subject:
    encoder = Encoder(workload).to(mode.device, torch.bfloat16 if mode.bf16 else torch.float32)
    encode, batch = mode.compile(encoder, frozen=True), read_batch(workload, mode.device)

    def step() -> Any:
        with torch.inference_mode(), mode.autocast():
            return encode(**batch).float().cpu().numpy()

    return Subject(step)


def export(workload: Workload) -> Any:
    """At fixed sizes, so that ONNX Runtime can fold all that depends only on positions."""
    return torch.onnx.export(Encoder(workload), kwargs=read_batch(workload))


def pretraining(workload: Workload, mode: Mode) -> Subject:
    model = XLNetLMHeadModel.from_pretrained(
        workload.model.checkpoint, mem_len=workload.memory, reuse_len=workload.reuse
    )
    nn.Module.to(model, mode.device)
    batch = read_batch(workload, mode.device)
    inputs = {"input_ids": batch["tokens"], "token_type_ids": batch["segments"]}
    inputs |= dense_order(batch["ranks"], batch["targets"])
    labels = batch["tokens"].gather(1, batch["targets"])
    with torch.no_grad(), mode.autocast():
        logits = model.eval()(**inputs, use_mems=False).logits
    losses = functional.cross_entropy(logits.float().mT, labels, reduction="none")

    forward = mode.compile(model.train())
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    shape = (workload.memory, workload.batch, workload.model.width)
    memory = [torch.randn(shape, device=mode.device) for _ in range(workload.model.layers)]

    def step() -> None:
        with mode.autocast():
            output = forward(**inputs, labels=labels, mems=memory, use_mems=True)
        output.loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        memory[:] = output.mems

    return Subject(step, losses.cpu().numpy())
