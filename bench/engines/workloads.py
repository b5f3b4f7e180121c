"""What one step of each engine workload is, and what Weft has to reach on it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bench.workloads import ARTEFACTS, PROMPT_TOKENS, ROOT, Target

WIKITEXT = ROOT.parent / "shared/data/wikitext-2"
NEW_TOKENS = 128
# An encoder's outputs are compared over this many tokens.
COMPARED_TOKENS = 2048
PERPLEXITY_WINDOW = 512
CALIBRATION_TEXTS, CALIBRATION_LENGTH = 64, 128

Storage = Literal["f32", "int8", "int4"]


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    family: Literal["bert", "llama"]
    layers: int
    width: int
    heads: int
    groups: int
    """Of heads that share their keys and values."""
    inner: int
    vocab: int
    hub: str | None = None
    """As OWNER/NAME@COMMIT. Without it, the weights and the text are random."""
    has_perplexity: bool = False

    @property
    def folder(self) -> Path:
        return ARTEFACTS / "engines" / self.name

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def calibration(self) -> Path:
        """Examples from the validation text, which no figure is measured on."""
        return self.folder / "calibration.jsonl"

    def windows(self, tokens: int) -> Path:
        """The examples that perplexity is measured on."""
        return self.folder / f"windows-{tokens}.jsonl"

    @property
    def depth(self) -> int:
        return self.width // self.heads

    @property
    def layer_weights(self) -> int:
        attention = 2 * self.width * (self.width + self.groups * self.depth)
        return attention + (3 if self.family == "llama" else 2) * self.width * self.inner


@dataclass(frozen=True)
class Peer:
    name: str
    engine: str
    """As `--peers` has it."""
    title: str
    storage: Storage
    flash: bool = False


@dataclass(frozen=True)
class Workload:
    name: str
    kind: Literal["encode", "prefill", "decode"]
    model: Model
    storage: Storage
    target: Target
    length: int
    """The tokens of a text or a prompt."""
    batch: int = 1
    new_tokens: int = 0

    @property
    def title(self) -> str:
        texts = f"{self.batch} texts of " * (self.batch > 1) + f"{self.length:,} tokens"
        step = {"encode": "encoding", "prefill": "prefill of", "decode": "decoding after"}
        return f"{self.model.title}, {self.storage}: {step[self.kind]} {texts}"

    @property
    def folder(self) -> Path:
        return self.model.folder / f"{self.batch}x{self.length}"

    @property
    def examples(self) -> Path:
        """Outputs are compared on all of them, and the first batch is timed."""
        return self.folder / "examples.jsonl"

    @property
    def reference(self) -> Path:
        """What transformers makes of `examples` in f32: hidden states, or the last logits."""
        return self.folder / "reference.npy"

    @property
    def peers(self) -> list[Peer]:
        if self.kind == "encode":
            return ENCODER_PEERS
        return [peer for peer in DECODER_PEERS if peer.storage == self.storage]

    @property
    def times_prompt(self) -> bool:
        """A long prompt would take as long as the tokens after it, so it is left out."""
        return self.kind == "prefill" or self.length <= PROMPT_TOKENS

    @property
    def mean_cache_length(self) -> int:
        return self.length + self.new_tokens // 2

    @property
    def gigaops(self) -> float:
        """Of the layers' matmuls. Causal attention has half the scores."""
        model, pairs = self.model, self.length**2 / (1 if self.kind == "encode" else 2)
        layer = self.length * model.layer_weights + 2 * pairs * model.width
        return 2e-9 * self.batch * model.layers * layer

    def gigabytes(self, weight_bytes: int) -> float:
        """A decode step reads the weights once, and each text's KV cache in 16 bits."""
        model = self.model
        cache = 2 * 2 * model.layers * model.groups * model.depth * self.mean_cache_length
        return 1e-9 * self.new_tokens * (weight_bytes + self.batch * cache)


ENCODER_ENGINES = {"onnx": "ONNX Runtime", "openvino": "OpenVINO", "ctranslate2": "CTranslate2"}
ENCODER_STORAGE: list[Storage] = ["f32", "int8"]
GGUF_TYPES: dict[Storage, str] = {"int8": "Q8_0", "int4": "Q4_0"}
ENGINES = [*ENCODER_ENGINES, "llama.cpp"]

ENCODER_PEERS = [
    Peer(f"{engine}-{storage}", engine, f"{title} {storage}", storage)
    for engine, title in ENCODER_ENGINES.items()
    for storage in ENCODER_STORAGE
]
DECODER_PEERS = [
    Peer(f"llama.cpp-{storage}{suffix}", "llama.cpp", f"llama.cpp {kind}{words}", storage, flash)
    for storage, kind in GGUF_TYPES.items()
    for flash, suffix, words in [(False, "", ""), (True, "-flash", " with flash attention")]
]
PEERS = {peer.name: peer for peer in ENCODER_PEERS + DECODER_PEERS}

BERT = Model(
    "bert-base",
    "BERT-base",
    "bert",
    layers=12,
    width=768,
    heads=12,
    groups=12,
    inner=3072,
    vocab=30522,
    hub="google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594",
)
MINILM = replace(
    BERT,
    name="minilm",
    title="MiniLM-L6",
    layers=6,
    width=384,
    inner=1536,
    hub="sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
)
SMOL = Model(
    "smollm2",
    "SmolLM2-135M",
    "llama",
    layers=30,
    width=576,
    heads=9,
    groups=3,
    inner=1536,
    vocab=49152,
    hub="HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac",
    has_perplexity=True,
)
# The sizes of Llama 3.2 1B.
LLAMA_1B = Model(
    "llama-1b",
    "A random Llama of 1B",
    "llama",
    layers=16,
    width=2048,
    heads=32,
    groups=8,
    inner=8192,
    vocab=128256,
)


def decoding(
    name: str, model: Model, storage: Storage, ratio: float, share: float | None, length: int
) -> Workload:
    target = Target(ratio, share, memory_of_peer=1)
    return Workload(name, "decode", model, storage, target, length, new_tokens=NEW_TOKENS)


WORKLOADS = [
    Workload("bert-128", "encode", BERT, "int8", Target(1.25, 0.75, mib=200), length=128),
    Workload("bert-512", "encode", BERT, "int8", Target(1.25, 0.75, mib=200), length=512),
    Workload("embed", "encode", MINILM, "int8", Target(1.25, 0.7, mib=90), length=64, batch=32),
    *(
        Workload(f"prefill-{bits}", "prefill", SMOL, bits, Target(2, 0.7, memory_of_peer=1), 512)
        for bits in GGUF_TYPES
    ),
    *(decoding(f"decode-{bits}", SMOL, bits, 1.5, 0.8, PROMPT_TOKENS) for bits in GGUF_TYPES),
    *(decoding(f"decode-long-{bits}", SMOL, bits, 1.5, 0.75, 2048) for bits in GGUF_TYPES),
    replace(decoding("decode-8", SMOL, "int8", 2, None, 512), batch=8),
    decoding("decode-1b", LLAMA_1B, "int4", 1.1, 0.85, PROMPT_TOKENS),
]
ENGINE_ROWS = [workload.name for workload in WORKLOADS]


def find_workload(name: str, tiny: bool) -> Workload:
    """A tiny workload tries the harness out. Its figures mean nothing."""
    workload = next(workload for workload in WORKLOADS if workload.name == name)
    if not tiny:
        return workload
    model = workload.model
    groups = 2 if model.family == "bert" else 1
    model = replace(model, name=f"tiny-{model.name}", hub=None, heads=2, groups=groups)
    model = replace(model, layers=2, width=128, inner=256, vocab=512)
    return replace(
        workload,
        model=model,
        length=min(workload.length, 16),
        batch=min(workload.batch, 2),
        new_tokens=min(workload.new_tokens, 4),
    )
