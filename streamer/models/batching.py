"""Rewrites an int8 graph so that the sequences of a call do not affect each other.

ONNX Runtime quantises a layer's input with one scale for the whole call. Here each sequence gets the scale that it
would get alone. Short sequences can then share a call, which reads the weights once for all of them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

_CONSTANTS = {"0.0": np.float32(0), "1.0": np.float32(1), "255.0": np.float32(255), "1": 1, "-1": -1, "[-1]": [-1]}
_POOLING = {"axes": [1], "keepdims": 0}


def give_own_scales(graph: Path, target: Path) -> None:
    """Write the new graph to `target`. It runs only if each quantised input is (sequences, tokens, units)."""
    model = onnx.load(graph)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    added = {name: np.array(value) for name, value in _CONSTANTS.items()}
    nodes: list[NodeProto] = []
    for node in model.graph.node:
        if node.op_type == "DynamicQuantizeLinear":
            nodes += _quantising(*node.input, *node.output)
        elif node.op_type == "MatMulInteger":
            sums = f"{node.output[0]}.sums"
            added[sums] = numpy_helper.to_array(weights[node.input[1]]).sum(axis=0, dtype=np.int32)
            nodes += _multiplying(node.input[0], node.input[1], node.input[2], sums, node.output[0])
        elif node.op_type == "ReduceMean" and _attributes(node) == _POOLING:
            nodes += _averaging(*node.input, *node.output)
        else:
            nodes.append(node)
    model.graph.ClearField("node")
    model.graph.ClearField("value_info")
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in added.items())
    onnx.save(model, target)


def _attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _quantising(values: str, quantised: str, scale: str, zero: str) -> list[NodeProto]:
    """Return the steps of DynamicQuantizeLinear, with a `scale` and a `zero` point of the shape (sequences, 1, 1)."""
    return _steps(
        quantised,
        ("ReduceMin", [values], ".least", {"axes": [1, 2]}),
        ("ReduceMax", [values], ".most", {"axes": [1, 2]}),
        ("Min", [".least", "0.0"], ".low", {}),
        ("Max", [".most", "0.0"], ".high", {}),
        ("Sub", [".high", ".low"], ".range", {}),
        ("Div", [".range", "255.0"], scale, {}),
        ("Neg", [".low"], ".depth", {}),
        ("Div", [".depth", scale], ".steps", {}),
        ("QuantizeLinear", [".steps", "1.0"], ".zero", {}),
        ("Cast", [".zero"], zero, {"to": TensorProto.INT32}),
        ("Reshape", [scale, "[-1]"], ".scales", {}),
        ("Reshape", [".zero", "[-1]"], ".zeros", {}),
        ("QuantizeLinear", [values, ".scales", ".zeros"], quantised, {"axis": 0}),
    )


def _multiplying(quantised: str, weights: str, zero: str, sums: str, product: str) -> list[NodeProto]:
    """Return the steps of MatMulInteger, which itself takes only one zero point. That of the weights is 0."""
    return _steps(
        product,
        ("MatMulInteger", [quantised, weights], ".raw", {}),
        ("Mul", [zero, sums], ".offset", {}),
        ("Sub", [".raw", ".offset"], product, {}),
    )


def _averaging(tokens: str, mean: str) -> list[NodeProto]:
    """Return the steps of a mean over tokens. ReduceMean adds them in order only if there is one sequence."""
    return _steps(
        mean,
        ("CumSum", [tokens, "1"], ".sums", {}),
        ("Gather", [".sums", "-1"], ".sum", {"axis": 1}),
        ("Shape", [tokens], ".length", {"start": 1, "end": 2}),
        ("Cast", [".length"], ".count", {"to": TensorProto.FLOAT}),
        ("Div", [".sum", ".count"], mean, {}),
    )


def _steps(scope: str, *steps: tuple[str, Sequence[str], str, dict[str, Any]]) -> list[NodeProto]:
    """Make nodes from their operator, inputs, output and attributes. A name that opens with a dot is in `scope`."""

    def full(name: str) -> str:
        return scope + name if name.startswith(".") else name

    return [helper.make_node(op, [*map(full, inputs)], [full(output)], **more) for op, inputs, output, more in steps]
