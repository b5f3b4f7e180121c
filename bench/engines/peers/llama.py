"""llama.cpp, through its C interface."""

import ctypes
import math
from pathlib import Path
from typing import Any

import llama_cpp as api
import numpy as np

from bench.engines.files import made_once
from bench.engines.peers.checkpoint import Floats, Tokens, converted_path, read_tokens
from bench.engines.workloads import GGUF_TYPES, Model, Peer, Storage, Workload
from bench.machine import cpu_flags
from bench.peers.serving import Subject, process_mib

PACKAGE = "llama_cpp_python"
# Flags of /proc/cpuinfo, and llama.cpp's names for them.
FEATURES = {
    "avx2": "AVX2",
    "avx512f": "AVX512",
    "avx512_vnni": "AVX512_VNNI",
    "asimddp": "DOTPROD",
}


def start() -> None:
    """A wheel from pip's cache may have been compiled on another CPU."""
    api.llama_backend_init()
    built = api.llama_print_system_info().decode()
    for flag, feature in FEATURES.items():
        if flag in cpu_flags() and f" {feature} = 1" not in built:
            raise RuntimeError(
                f"llama.cpp was compiled without this CPU's {feature}; "
                "run `pip cache remove llama_cpp_python`, and remove .deps/peers"
            )


def convert(model: Model, storage: Storage) -> Path:
    def write(path: Path) -> None:
        from bench.engines.peers.gguf_export import write_gguf

        source = path.with_name("f32.gguf")
        write_gguf(model, source)
        settings = api.llama_model_quantize_default_params()
        settings.ftype = getattr(api, f"LLAMA_FTYPE_MOSTLY_{GGUF_TYPES[storage]}")
        if api.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(settings)):
            raise RuntimeError(f"llama.cpp could not quantise {source}")
        source.unlink()

    return made_once(converted_path(model, PACKAGE, f"{GGUF_TYPES[storage]}.gguf"), write)


class Decoder:
    """`rows` sequences of the same length, each with a KV cache in f16."""

    def __init__(self, model: Model, peer: Peer, rows: int, capacity: int, threads: int) -> None:
        start()
        loading = api.llama_model_default_params()
        # Mapped weights would stay resident beside their repacked copies.
        loading.load_mode = api.LLAMA_LOAD_MODE_NONE
        network = api.llama_model_load_from_file(bytes(convert(model, peer.storage)), loading)
        if not network:
            raise RuntimeError("llama.cpp could not load its model")
        settings = api.llama_context_default_params()
        settings.n_ctx = settings.n_batch = rows * capacity
        settings.n_seq_max = rows
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = getattr(
            api, f"LLAMA_FLASH_ATTN_TYPE_{'ENABLED' if peer.flash else 'DISABLED'}"
        )
        self.context = api.llama_init_from_model(network, settings)
        if not self.context:
            raise RuntimeError("llama.cpp could not make a context")
        self.batch = api.llama_batch_init(rows * capacity, 0, 1)
        self.vocab, self.length = model.vocab, 0

    def keep(self, length: int) -> None:
        api.llama_memory_seq_rm(api.llama_get_memory(self.context), -1, length, -1)
        self.length = length

    def read(self, tokens: Tokens, all_logits: bool = False) -> Floats:
        """The logits of each row's last token, which the next call overwrites."""
        batch, (rows, count) = self.batch, tokens.shape
        batch.n_tokens = tokens.size
        for index, token in enumerate(tokens.ravel().tolist()):
            row, place = divmod(index, count)
            batch.token[index], batch.pos[index] = token, self.length + place
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, row
            batch.logits[index] = all_logits or place == count - 1
        if status := api.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        self.length += count
        shape = (tokens.size if all_logits else rows, self.vocab)
        return np.ctypeslib.as_array(api.llama_get_logits(self.context), shape)


def make_subject(workload: Workload, peer: Peer, threads: int) -> Subject:
    prompts, python_mib = read_tokens(workload.examples), process_mib("VmRSS")
    capacity = workload.length + workload.new_tokens
    decoder = Decoder(workload.model, peer, workload.batch, capacity, threads)
    decoder.read(prompts[:, :-1])
    logits = decoder.read(prompts[:, -1:]).copy()

    def step() -> Any:
        decoder.keep(0 if workload.times_prompt else workload.length)
        tokens = prompts if workload.times_prompt else logits.argmax(1, keepdims=True)
        for _ in range(max(workload.new_tokens, 1)):
            tokens = decoder.read(tokens).argmax(1, keepdims=True)

    return Subject(step, logits, uncounted_mib=python_mib)


def measure_perplexity(model: Model, peer: Peer, tokens: int, threads: int) -> float:
    windows, losses = read_tokens(model.windows(tokens)), []
    decoder = Decoder(model, peer, 1, windows.shape[1], threads)
    for window in windows:
        decoder.keep(0)
        logits = decoder.read(window[None], all_logits=True)[:-1]
        logits = logits - logits.max(1, keepdims=True)
        chosen = logits[np.arange(len(logits)), window[1:]]
        losses.append(np.mean(np.log(np.exp(logits).sum(1)) - chosen, dtype=float))
    return math.exp(np.mean(losses))
