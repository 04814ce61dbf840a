import numpy as np
import onnx

from streamer.models.card import GRAPH
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from tests.tiny_models import save_bert


def test_a_taggers_attention_is_one_operator_that_gives_what_torch_gives(tmp_path, own_cache):
    tagger = str(save_bert(tmp_path / "tagger", ["O", "B-PER", "I-PER"]))
    fused, plain = (prepare(tagger, "tagger", runtime) for runtime in ("onnx", "torch"))
    operators = {node.op_type for node in onnx.load(fused / GRAPH).graph.node}
    assert "MultiHeadAttention" in operators
    assert "Softmax" not in operators
    for ids in ([7], list(range(5, 105))):
        ours, theirs = (Model.load(folder, Hardware()).run([ids]) for folder in (fused, plain))
        assert np.allclose(ours, theirs, atol=1e-4)
