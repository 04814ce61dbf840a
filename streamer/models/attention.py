"""Replaces the steps of self-attention in an exported graph by ONNX Runtime's own operator, which is quicker."""

from collections.abc import Mapping
from pathlib import Path

import onnx
from onnx import NodeProto, helper, numpy_helper

_DOMAIN = "com.microsoft"
_BY_HEAD, _KEYS_BY_HEAD = [0, 2, 1, 3], [0, 2, 3, 1]


def fuse_attention(graph: Path, heads: int) -> None:
    """Rewrite the file. Attention with a mask, a bias or rotated positions is left as it is."""
    model = onnx.load(graph)
    makers = {output: node for node in model.graph.node for output in node.output}
    fused = [_fused(node, makers, heads) or node for node in model.graph.node]
    needed, kept = {output.name for output in model.graph.output}, []
    for node in reversed(fused):
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
            kept.append(node)
    # The inputs of a branch or a loop are not listed in its node, so what it needs would be dropped.
    if any(node.domain == _DOMAIN for node in kept) and not any(node.op_type in ("If", "Loop") for node in fused):
        model.graph.ClearField("node")
        model.graph.node.extend(reversed(kept))
        model.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
        onnx.save(model, graph)


def _fused(last: NodeProto, makers: Mapping[str, NodeProto], heads: int) -> NodeProto | None:
    """Return one node for softmax(scale * queries @ keys) @ values, if `last` is the step that joins its heads."""

    def maker(name: str, operator: str, order: list[int] | None = None) -> NodeProto:
        node = makers[name]
        if node.op_type != operator or (order and list(node.attribute[0].ints) != order):
            raise LookupError(name)
        return node

    def unsplit(name: str, order: list[int]) -> str:
        return str(maker(maker(name, "Transpose", order).input[0], "Reshape").input[0])

    try:
        joined = maker(maker(last.output[0], "Reshape").input[0], "Transpose", _BY_HEAD)
        weights, values = maker(joined.input[0], "MatMul").input
        scores, factor = maker(maker(weights, "Softmax").input[0], "Mul").input
        queries, keys = maker(scores, "MatMul").input
        inputs = [unsplit(queries, _BY_HEAD), unsplit(keys, _KEYS_BY_HEAD), unsplit(values, _BY_HEAD)]
        scale = float(numpy_helper.to_array(maker(factor, "Constant").attribute[0].t))
    except LookupError:
        return None
    return helper.make_node("MultiHeadAttention", inputs, last.output, domain=_DOMAIN, num_heads=heads, scale=scale)
