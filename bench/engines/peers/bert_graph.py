"""BERT as an ONNX graph of any batch and length.

It is written here because ONNX Runtime finds its fusions by the patterns of particular exporters,
and says nothing when it misses one.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.engines.peers.checkpoint import Checkpoint, Floats, Tokens
from bench.engines.workloads import Model

CONTRIB = "com.microsoft"


def feeds(tokens: Tokens) -> dict[str, Tokens]:
    positions = np.tile(np.arange(tokens.shape[1], dtype=np.int32), (len(tokens), 1))
    return {"tokens": tokens, "segments": np.zeros_like(tokens), "positions": positions}


class PlainGraph:
    """In standard ops."""

    def __init__(self, model: Model) -> None:
        self.model, self.tensors = model, Checkpoint(model)
        self.epsilon = self.tensors.config["layer_norm_eps"]
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name_of(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(operand, order="C"), name))
        return name

    def op(self, kind: str, *operands: Any, results: int = 1, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        outputs = [f"{name}.{index}" for index in range(results)]
        inputs = list(map(self.name_of, operands))
        self.nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))
        return outputs[0]

    def matmul(self, x: str, name: str) -> str:
        return self.op("MatMul", x, self.tensors[f"{name}.weight"].T)

    def linear(self, x: str, name: str) -> str:
        return self.op("Add", self.matmul(x, name), self.tensors[f"{name}.bias"])

    def norm_tensors(self, name: str) -> list[Floats]:
        return [self.tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")]

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.norm_tensors(name), epsilon=self.epsilon)

    def table(self, kind: str) -> Floats:
        return self.tensors[f"embeddings.{kind}_embeddings.weight"]

    def embed(self) -> str:
        h = self.op("Gather", self.table("word"), "tokens")
        h = self.op("Add", h, self.op("Gather", self.table("token_type"), "segments"))
        h = self.op("Add", h, self.op("Gather", self.table("position"), "positions"))
        return self.norm(h, "embeddings")

    def attend(self, h: str, layer: int) -> str:
        def heads(role: str, order: list[int]) -> str:
            x = self.linear(h, f"encoder.layer.{layer}.attention.self.{role}")
            x = self.op("Reshape", x, [0, 0, self.model.heads, self.model.depth])
            return self.op("Transpose", x, perm=order)

        scores = self.op("MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        scores = self.op("Mul", scores, np.float32(self.model.depth**-0.5))
        x = self.op("MatMul", self.op("Softmax", scores, axis=-1), heads("value", [0, 2, 1, 3]))
        x = self.op("Transpose", x, perm=[0, 2, 1, 3])
        return self.op("Reshape", x, [0, 0, self.model.width])

    def expand(self, h: str, name: str) -> str:
        return self.op("Gelu", self.linear(h, name))

    def add_and_norm(self, h: str, x: str, name: str) -> str:
        return self.norm(self.op("Add", self.linear(x, f"{name}.dense"), h), name)

    def save(self, path: Path) -> None:
        h = self.embed()
        for layer in range(self.model.layers):
            name = f"encoder.layer.{layer}"
            h = self.add_and_norm(h, self.attend(h, layer), f"{name}.attention.output")
            x = self.expand(h, f"{name}.intermediate.dense")
            h = self.add_and_norm(h, x, f"{name}.output")
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT32, ["batch", "seq"])
            for name in ("tokens", "segments", "positions")
        ]
        shape: list[str | int] = ["batch", "seq", self.model.width]
        output = helper.make_tensor_value_info(h, TensorProto.FLOAT, shape)
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


class FusedGraph(PlainGraph):
    """In the four ops that `onnxruntime.transformers.optimizer` makes of BERT."""

    def embed(self) -> str:
        tables = map(self.table, ["word", "position", "token_type"])
        operands = [
            "tokens",
            "segments",
            *tables,
            *self.norm_tensors("embeddings"),
            "",
            "positions",
        ]
        return self.op(
            "EmbedLayerNormalization", *operands, results=2, domain=CONTRIB, epsilon=self.epsilon
        )

    def attend(self, h: str, layer: int) -> str:
        weight, bias = (self.tensors.joined_heads(layer, part) for part in ("weight", "bias"))
        return self.op("Attention", h, weight.T, bias, domain=CONTRIB, num_heads=self.model.heads)

    def expand(self, h: str, name: str) -> str:
        bias = self.tensors[f"{name}.bias"]
        return self.op("BiasGelu", self.matmul(h, name), bias, domain=CONTRIB)

    def add_and_norm(self, h: str, x: str, name: str) -> str:
        x, bias = self.matmul(x, f"{name}.dense"), self.tensors[f"{name}.dense.bias"]
        operands = [x, h, *self.norm_tensors(name), bias]
        return self.op("SkipLayerNormalization", *operands, domain=CONTRIB, epsilon=self.epsilon)
