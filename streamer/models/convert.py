"""Turns a transformers model into a prepared folder: tokenizer, card, weights and a checked ONNX graph."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic

from streamer.cache import link_or_copy
from streamer.errors import InputError
from streamer.models.network import GRAPH, TOKENIZER, OnnxNetwork
from streamer.models.prepare import CARD, Card, Role, Runtime, model_files
from streamer.models.torch_network import WEIGHTS, Head, load_transformer
from streamer.words import plain_tokenizer

_PROBES = (
    "Lisbon",
    "Marta Okonkwo left the Bank of Ghana for a shipyard near Gdansk.",
    "After two weeks on lithium, 14 of the 60 patients in Leeds reported a tremor, and Pfizer halted the trial.",
)
_FAITHFUL = 0.98  # the least mean cosine between a graph's outputs and torch's


def convert(name: str, source: Path, target: Path, role: Role, runtime: Runtime) -> None:
    try:
        wrapper = transformers.AutoTokenizer.from_pretrained(source)
        model = load_transformer(source, role, attention="eager")
        tokenizer = plain_tokenizer(wrapper.backend_tokenizer)
    except Exception as error:  # transformers raises many kinds, and each means the same here
        raise InputError(f"the {role} {name} cannot be loaded: {str(error).strip()[:300]}") from error
    config = model.config
    if role == "tagger" and not any("TokenClassification" in kind for kind in config.architectures or ()):
        raise InputError(f"the tagger {name} is not a token classifier: its weights have no tagging head")
    labels = config.id2label or {}
    pooling = source / "1_Pooling" / "config.json"
    card = Card(
        role=role,
        runtime="torch",
        # RoBERTa's first two positions are not for tokens.
        max_tokens=min(wrapper.model_max_length, getattr(config, "max_position_embeddings", 514) - 2),
        dimension=config.hidden_size,
        labels=[label for _, label in sorted(labels.items())] if role == "tagger" else [],
        first_token_pooling=pooling.is_file() and json.loads(pooling.read_text()).get("pooling_mode_cls_token", False),
        pad_id=wrapper.pad_token_id or 0,
    )
    tokenizer.save(str(target / TOKENIZER))
    (target / WEIGHTS).mkdir(exist_ok=True)
    for path in model_files(source):
        link_or_copy(path, target / WEIGHTS / path.name)
    if runtime != "torch":
        probes = [tokenizer.encode(text).ids[: card.max_tokens] for text in _PROBES]
        card.runtime = _best_graph(Head(model, card).eval(), probes, target, int8=runtime != "onnx")
    (target / CARD).write_text(card.model_dump_json())


def _best_graph(head: Head, probes: list[list[int]], target: Path, *, int8: bool) -> Runtime:
    """Leave the quickest graph that agrees with torch in `target`, and name its runtime."""
    graph, full = target / GRAPH, target / "float32.onnx"
    logging.disable(logging.WARNING)  # both exporters give advice that the user cannot act on
    try:
        with warnings.catch_warnings(action="ignore"):
            _export(head, probes[1], full)
            if int8:
                # Seven-bit weights cannot saturate the 16-bit sums of processors without VNNI.
                quantize_dynamic(
                    full, graph, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
                )
                if _agrees(graph, head, probes):
                    return "int8"
        if _agrees(full.replace(graph), head, probes):
            return "onnx"
    except OSError:
        raise
    except Exception as error:  # any architecture may fail to export, in its own way; torch still runs it
        warnings.warn(f"the model does not export to ONNX, so torch will run it: {error}", stacklevel=1)
    finally:
        logging.disable(logging.NOTSET)
        full.unlink(missing_ok=True)
    graph.unlink(missing_ok=True)
    return "torch"


def _export(head: Head, example: list[int], path: Path) -> None:
    torch.onnx.export(
        head,
        (torch.tensor([example, example]),),
        path,
        input_names=["ids"],
        output_names=["output"],
        dynamic_axes={"ids": {0: "batch", 1: "length"}},
        opset_version=17,
        dynamo=False,
    )


@torch.inference_mode()
def _agrees(graph: Path, head: Head, probes: list[list[int]]) -> bool:
    network = OnnxNetwork.load(graph)
    ours = np.vstack([network([ids])[0] for ids in probes])
    theirs = np.vstack([head(torch.tensor([ids]))[0].numpy() for ids in probes])
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return bool(np.mean((ours * theirs).sum(axis=1) / lengths) >= _FAITHFUL)
