"""CTranslate2, on the model that its converter for transformers would make."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2 import specs

from bench.engines.files import made_once
from bench.engines.peers.checkpoint import Checkpoint, Tokens, converted_path
from bench.engines.workloads import Model, Storage, Workload

PACKAGE = "ctranslate2"


def describe(model: Model) -> Any:
    tensors = Checkpoint(model)

    def set_linear(spec: Any, name: str) -> None:
        spec.weight, spec.bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def set_norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = (tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))

    encoder = specs.TransformerEncoderSpec(
        model.layers,
        model.heads,
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=specs.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for table, kind in zip(encoder.embeddings, ["word", "token_type"], strict=True):
        table.weight = tensors[f"embeddings.{kind}_embeddings.weight"]
    encoder.position_encodings.encodings = tensors["embeddings.position_embeddings.weight"]
    set_norm(encoder.layernorm_embedding, "embeddings")
    for index, layer in enumerate(encoder.layer):
        name, (heads, merge) = f"encoder.layer.{index}", layer.self_attention.linear
        heads.weight, heads.bias = (tensors.joined_heads(index, p) for p in ("weight", "bias"))
        set_linear(merge, f"{name}.attention.output.dense")
        set_norm(layer.self_attention.layer_norm, f"{name}.attention.output")
        set_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{name}.output.dense")
        set_norm(layer.ffn.layer_norm, f"{name}.output")
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(list(map(str, range(model.vocab))))
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = tensors.config["layer_norm_eps"]
    return spec


def convert(model: Model, storage: Storage) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        spec = describe(model)
        spec.validate()
        spec.optimize("float32" if storage == "f32" else storage)
        spec.save(str(folder))

    return made_once(converted_path(model, PACKAGE, storage), write)


def load(path: Path, _: Workload, threads: int) -> Callable[[Tokens], Any]:
    encoder = ctranslate2.Encoder(str(path), intra_threads=threads)
    return lambda tokens: np.asarray(encoder.forward_batch(tokens.tolist()).last_hidden_state)
