"""What the PyTorch sides of all workloads share."""

import shutil
from dataclasses import replace

import torch
from torch._dynamo.utils import counters
from transformers.utils import logging

from bench.peers import gpt2, tagging, xlnet
from bench.peers.mode import Mode
from bench.peers.onnx_runtime import exported_path
from bench.peers.serving import Subject
from bench.workloads import Workload

CHECKPOINT_WRITERS = {
    "encode": xlnet.write_checkpoint,
    "pretrain": xlnet.write_checkpoint,
    "tag": tagging.write_checkpoint,
    "generate": gpt2.write_checkpoint,
}
SUBJECTS = {
    "encode": xlnet.encoding,
    "pretrain": xlnet.pretraining,
    "tag": tagging.training,
    "generate": gpt2.generation,
}
EXPORTERS = {"encode": xlnet.export, "generate": gpt2.export}


def set_up(threads: int) -> None:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    # Threads that start later inherit this. The tagger's sharp beliefs are full of denormals.
    torch.set_flush_denormal(True)
    # Otherwise code that sees many shapes would quietly go back to eager.
    torch._dynamo.config.recompile_limit = 64
    torch._dynamo.config.fail_on_recompile_limit_hit = True
    torch.manual_seed(0)
    torch.set_num_threads(threads)


def write_checkpoint(workload: Workload) -> None:
    """Later runs use it again, so it appears only once it is whole."""
    draft = workload.model.checkpoint.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    CHECKPOINT_WRITERS[workload.kind](workload.model, draft)
    draft.rename(workload.model.checkpoint)


def export(workload: Workload) -> None:
    path = exported_path(workload)
    with torch.no_grad():
        EXPORTERS[workload.kind](workload).save(path.with_name("draft.onnx"), external_data=False)
    path.with_name("draft.onnx").rename(path)


def make_subject(
    workload: Workload, compiles: bool, precision: str, device: str = "cpu"
) -> Subject:
    subject = SUBJECTS[workload.kind](workload, Mode(compiles, precision == "bf16", device))
    return replace(subject, count_compilations=lambda: counters["stats"]["unique_graphs"])
