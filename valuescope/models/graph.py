"""The encoder as an ONNX graph: token ids in, the mean of the last layer out.

One builder makes all three precisions from the same named weights:

- int8, for CPUs. Activation scales are fixed and a batch holds texts of one length, so nothing that a text's
  batch-mates do can reach it.
- fp16, for CUDA, rebuilt from the int8 file. It takes padded batches and their `lengths`.
- fp32, which `export` calibrates on and compares against.

Matrices are [inputs, outputs]. Layer `i` has `i.qkv`, `i.mix`, `i.up` and `i.down`, each with a `.bias`, and the norms
`i.norm1` and `i.norm2`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Precision = Literal["int8", "fp16", "fp32"]
MICROSOFT = "com.microsoft"
# Without VNNI, x86 adds pairs of u8 x s8 products in 16 bits. Seven-bit weights cannot overflow that sum, so every
# CPU computes the same integers.
MATRIX_LIMIT = 63


@dataclass(frozen=True)
class Network:
    weights: dict[str, np.ndarray]
    heads: int
    epsilon: float

    @property
    def layers(self) -> int:
        return sum(name.endswith(".qkv") for name in self.weights)


def build(
    network: Network,
    precision: Precision,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    taps: Sequence[str] = (),
) -> bytes:
    """Serialise a graph. int8 needs the `ranges` of each matrix's input; `taps` adds such inputs as outputs."""
    return _Builder(network, precision, ranges or {}).model(taps).SerializeToString()


def read(path: Path) -> Network:
    """Recover the float weights from an int8 graph."""
    model = onnx.load(path, load_external_data=False)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = {name: array * stored.get(f"_{name}.scale", 1) for name, array in stored.items() if name[0] != "_"}
    facts = {entry.key: entry.value for entry in model.metadata_props}
    return Network(weights, int(facts["heads"]), float(facts["epsilon"]))


class _Builder:
    def __init__(self, network: Network, precision: Precision, ranges: Mapping[str, tuple[float, float]]) -> None:
        self.network, self.precision, self.ranges = network, precision, ranges
        self.float_type = np.float16 if precision == "fp16" else np.float32
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []
        self.input_of: dict[str, str] = {}

    def model(self, taps: Sequence[str]) -> onnx.ModelProto:
        x = self.embed()
        for i in range(self.network.layers):
            x = self.add_norm(self.linear(self.attend(x, f"{i}.qkv"), f"{i}.mix"), x, f"{i}.norm1")
            x = self.add_norm(self.linear(self.expand(x, f"{i}.up"), f"{i}.down"), x, f"{i}.norm2")
        outputs = [self.pool(x), *(self.input_of[name] for name in taps)]
        inputs = [helper.make_tensor_value_info("ids", TensorProto.INT32, ["texts", "tokens"])]
        if self.precision == "fp16":
            inputs.append(helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]))
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(self.nodes, "encoder", inputs, results, self.tensors),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(MICROSOFT, 1)],
            ir_version=9,
        )
        helper.set_model_props(model, {"heads": str(self.network.heads), "epsilon": str(self.network.epsilon)})
        return model

    def embed(self) -> str:
        if self.precision == "int8":
            table, scales = self.quantised("words", axis=1, limit=127)
            x = self.op("Cast", self.op("Gather", table, "ids"), to=TensorProto.FLOAT)
            x = self.op("Mul", x, self.op("Gather", scales, "ids"))
        else:
            x = self.op("Gather", self.weight("words"), "ids")
        zero = self.constant([0])
        positions = self.op("Slice", self.weight("positions"), zero, self.op("Shape", "ids", start=1), zero)
        return self.norm(self.op("Add", x, positions), "norm0")

    def attend(self, x: str, name: str) -> str:
        heads = self.network.heads
        if self.precision == "fp16":
            weights = self.weight(name), self.weight(f"{name}.bias")
            return self.op("Attention", x, *weights, "lengths", domain=MICROSOFT, num_heads=heads)
        parts = [f"{name}.{part}" for part in "qkv"]
        self.nodes.append(helper.make_node("Split", [self.linear(x, name)], parts, axis=2, num_outputs=3))
        return self.op("MultiHeadAttention", *parts, domain=MICROSOFT, num_heads=heads)

    def expand(self, x: str, name: str) -> str:
        if self.precision == "fp16":
            product = self.op("MatMul", x, self.weight(name))
            return self.op("BiasGelu", product, self.weight(f"{name}.bias"), domain=MICROSOFT)
        return self.op("Gelu", self.linear(x, name), domain=MICROSOFT)

    def linear(self, x: str, name: str) -> str:
        self.input_of[name] = x
        bias = self.weight(f"{name}.bias")
        if self.precision != "int8":
            return self.op("Add", self.op("MatMul", x, self.weight(name)), bias)
        low, high = self.ranges[name]
        step = self.constant(np.float32((high - low) / 255))
        zero = self.constant(np.uint8(round(-low * 255 / (high - low))))
        matrix, scales = self.quantised(name, axis=0, limit=MATRIX_LIMIT)
        x = self.op("QuantizeLinear", x, step, zero)
        return self.op("MatMulIntegerToFloat", x, matrix, step, scales, zero, "", bias, domain=MICROSOFT)

    def add_norm(self, x: str, skip: str, name: str) -> str:
        if self.precision != "fp16":  # on CPUs the fused kernel is several times slower than its two halves
            return self.norm(self.op("Add", x, skip), name)
        weights = self.weight(name), self.weight(f"{name}.bias")
        return self.op("SkipLayerNormalization", x, skip, *weights, domain=MICROSOFT, epsilon=self.network.epsilon)

    def norm(self, x: str, name: str) -> str:
        weights = self.weight(name), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, *weights, epsilon=self.network.epsilon)

    def pool(self, x: str) -> str:
        one = self.constant([1])
        if self.precision != "fp16":
            # In doubles, because the order in which ReduceMean adds depends on the size of the batch.
            mean = self.op("ReduceMean", self.op("Cast", x, to=TensorProto.DOUBLE), one, keepdims=0)
            return self.op("Cast", mean, to=TensorProto.FLOAT)
        places = self.constant(np.arange(len(self.network.weights["positions"]), dtype=np.int32))
        places = self.op("Slice", places, self.constant([0]), self.op("Shape", "ids", start=1))
        lengths = self.op("Unsqueeze", "lengths", one)
        real = self.op("Cast", self.op("Less", places, lengths), to=TensorProto.FLOAT)
        shares = self.op("Div", real, self.op("Cast", lengths, to=TensorProto.FLOAT))
        mean = self.op("MatMul", self.op("Unsqueeze", shares, one), self.op("Cast", x, to=TensorProto.FLOAT))
        return self.op("Squeeze", mean, one)

    def quantised(self, name: str, axis: int, limit: int) -> tuple[str, str]:
        weights = self.network.weights[name]
        scales = np.maximum(np.abs(weights).max(axis, keepdims=True), 1e-8).astype(np.float32) / limit
        integers = self.constant(np.round(weights / scales).astype(np.int8), name)
        return integers, self.constant(scales if axis else scales[0], f"_{name}.scale")

    def weight(self, name: str) -> str:
        return self.constant(self.network.weights[name].astype(self.float_type), name)

    def constant(self, value: Any, name: str = "") -> str:
        name = name or f"_{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output
