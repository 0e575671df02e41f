"""Builds the ONNX graph of a BERT model from its safetensors. `conversion` runs this as a program."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from memd.models.conversion import LARGEST_WEIGHT
from memd.records import Json

_FUSED = "com.microsoft"
_INPUTS = ("input_ids", "token_type_ids", "attention_mask")


class BertGraph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: Path, config: Json) -> None:
        self._config = config
        self._weights = {_plain_key(key): values for key, values in load_file(weights).items()}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> onnx.ModelProto:
        mask = self._node("Cast", "attention_mask", to=TensorProto.INT32)
        output = self._embeddings()
        for number in range(self._config["num_hidden_layers"]):
            output = self._layer(f"encoder.layer.{number}", output, mask)
        if "classifier.weight" in self._weights:
            output = self._classifier(output)
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in _INPUTS]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )

    def _embeddings(self) -> str:
        # The vocabulary is most of a multilingual model, so it too is kept in 8 bits.
        table, scales = _quantised(self._weight("embeddings.word_embeddings.weight"), 127)
        words = self._node("Cast", self._node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self._node("Mul", words, self._node("Gather", scales, "input_ids"))
        types = self._node("Gather", self._weight("embeddings.token_type_embeddings.weight"), "token_type_ids")
        # RoBERTa counts positions from after its padding token.
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        places = self._weight("embeddings.position_embeddings.weight")[first:]
        positions = self._node("Slice", places, np.zeros(1, np.int64), self._node("Shape", "input_ids", start=1))
        return self._add_and_normalise("embeddings", words, self._node("Add", types, positions))

    def _layer(self, name: str, hidden: str, mask: str) -> str:
        parts = [self._dense(f"{name}.attention.self.{part}", hidden) for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *parts, "", mask, domain=_FUSED, num_heads=heads)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        hidden = self._add_and_normalise(f"{name}.attention.output", attended, hidden)
        widened = self._node("Gelu", self._dense(f"{name}.intermediate.dense", hidden), domain=_FUSED)
        return self._add_and_normalise(f"{name}.output", self._dense(f"{name}.output.dense", widened), hidden)

    def _classifier(self, hidden: str) -> str:
        first_token = self._node("Gather", hidden, np.array(0, np.int64), axis=1)
        pooled = self._node("Tanh", self._node("Gemm", first_token, *self._weight_and_bias("pooler.dense"), transB=1))
        return self._node("Gemm", pooled, *self._weight_and_bias("classifier"), transB=1)

    def _dense(self, name: str, hidden: str) -> str:
        weight, bias = self._weight_and_bias(name)
        rows, scales = _quantised(weight, LARGEST_WEIGHT)
        return self._node("DynamicQuantizeMatMul", hidden, rows.T, scales.ravel(), "", bias, domain=_FUSED)

    def _add_and_normalise(self, name: str, hidden: str, skipped: str) -> str:
        scale, bias = self._weight_and_bias(f"{name}.LayerNorm")
        epsilon = float(self._config.get("layer_norm_eps", 1e-12))
        return self._node("SkipLayerNormalization", hidden, skipped, scale, bias, domain=_FUSED, epsilon=epsilon)

    def _weight_and_bias(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._weight(f"{name}.weight"), self._weight(f"{name}.bias")

    def _weight(self, key: str) -> NDArray[Any]:
        return np.asarray(self._weights[key], np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name


def _plain_key(key: str) -> str:
    """Checkpoints differ in their prefix, and old ones in what they call a LayerNorm's weights."""
    return key.removeprefix("bert.").removeprefix("roberta.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _quantised(matrix: NDArray[Any], largest: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Whole numbers, and for each row the scale that restores it."""
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / largest
    scaled = matrix / scales
    return np.rint(scaled, out=scaled).astype(np.int8), scales


if __name__ == "__main__":
    source = Path(sys.argv[1])
    settings = json.loads(source.with_name("config.json").read_bytes())
    if len(sys.argv) > 2:
        settings["num_hidden_layers"] = int(sys.argv[2])
    sys.stdout.buffer.write(BertGraph(source, settings).build().SerializeToString())
