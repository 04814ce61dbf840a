"""Converts a transformers model into a prepared folder: tokenizer, card, weights and a checked ONNX graph."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Tokenizer, normalizers

from streamer.errors import InputError, StreamerError
from streamer.files.cache import link_or_copy
from streamer.models.attention import fuse_attention
from streamer.models.card import (
    CARD,
    GRAPH,
    GUESSED_TYPES,
    STRICT_TYPES,
    TOKENIZER,
    WEIGHTS,
    Card,
    Role,
    Runtime,
    model_files,
)
from streamer.models.head import Head
from streamer.models.labels import standard_labels
from streamer.models.loading import load_transformer
from streamer.models.network import OnnxNetwork
from streamer.models.probes import agree, probe_ids
from streamer.models.quiet import quiet_exporters, quiet_transformers
from streamer.models.recipe import Recipe
from streamer.text.words import plain_tokenizer
from streamer.vectors import Floats


def convert(
    name: str, source: Path, target: Path, role: Role, runtime: Runtime, read_recipe: Callable[[Path], Recipe]
) -> None:
    """Fill `target` from the transformers folder `source`. `name` is what messages call the model."""
    try:
        head, tokenizer = _load(source, role, read_recipe(source) if role == "encoder" else Recipe())
        probes = probe_ids(tokenizer, head.card)
        with torch.inference_mode():
            references = [head(torch.tensor([ids]))[0].numpy() for ids in probes]
        if not np.isfinite(np.vstack(references)).all():
            raise ValueError("its output for a plain sentence is NaN or infinite")
    except Exception as error:  # transformers raises many kinds, and each means the same here
        raise InputError(f"the {role} {name} cannot be used: {str(error).strip()[:300]}") from error
    card = head.card
    if role == "encoder":
        card.dimension = len(references[0])
    tokenizer.save(str(target / TOKENIZER))
    for path in model_files(source):
        copy = target / WEIGHTS / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(path, copy)
    if runtime != "torch":
        with quiet_exporters():
            card.runtime, card.export_failure = _best_graph(head, probes, references, target, int8=runtime != "onnx")
    (target / CARD).write_text(card.model_dump_json())


def _load(source: Path, role: Role, recipe: Recipe) -> tuple[Head, Tokenizer]:
    model = load_transformer(source, role, attention="eager")
    config = model.config
    with quiet_transformers():
        wrapper = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    # Without its files, transformers makes a tokenizer that knows the special tokens alone.
    if len(wrapper) <= len(wrapper.all_special_ids) + 1:
        raise ValueError("its folder has no tokenizer; save that beside the weights")
    if len(wrapper) > config.vocab_size:
        raise ValueError(f"its tokenizer has {len(wrapper):,} tokens, and its weights know {config.vocab_size:,}")
    tokenizer = plain_tokenizer(wrapper.backend_tokenizer)
    if recipe.lower_case:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), tokenizer.normalizer])
    positions = getattr(config, "max_position_embeddings", 514) - 2  # RoBERTa's first two are not for tokens
    labels = [label for _, label in sorted((config.id2label or {}).items())]
    card = Card(
        role=role,
        runtime="torch",
        max_tokens=min(recipe.max_tokens or wrapper.model_max_length, positions),
        dimension=config.hidden_size,
        labels=standard_labels(labels) if role == "tagger" else [],
        guessed_types=getattr(config, GUESSED_TYPES, []),
        strict_types=[kind for kind in getattr(config, STRICT_TYPES, []) if {f"B-{kind}", f"I-{kind}"} <= {*labels}],
        pad_id=wrapper.pad_token_id or 0,
        recipe=recipe,
        first_token_pooling=recipe.pooling == ("cls",),
    )
    if recipe.prompt and not recipe.pool_prompt:
        special = tokenizer.encode(recipe.prompt).special_tokens_mask
        card.prompt_tokens = len(special) - special[-1]
    return Head(model, card, source).eval(), tokenizer


def _best_graph(
    head: Head, probes: list[list[int]], references: list[Floats], target: Path, *, int8: bool
) -> tuple[Runtime, str]:
    """Leave the quickest graph that agrees with torch in `target`. Returns its runtime, or else torch and why."""
    graph, full = target / GRAPH, target / "float32.onnx"

    def graph_agrees() -> bool:
        network = OnnxNetwork.load(graph)
        return agree([network([ids])[0] for ids in probes], references)

    try:
        _export(head, probes[1], full)
        if head.card.role == "tagger":  # an encoder's sequences are too short to gain
            fuse_attention(full, getattr(head.model.config, "num_attention_heads", 0))
        if int8:
            # Seven-bit weights cannot saturate the 16-bit sums of processors without VNNI.
            quantize_dynamic(
                full,
                graph,
                ["MatMul"],
                per_channel=True,
                reduce_range=True,
                weight_type=QuantType.QInt8,
                extra_options={"DefaultTensorType": TensorProto.FLOAT},
            )
            if graph_agrees():
                return "int8", ""
        full.replace(graph)
        if graph_agrees():
            return "onnx", ""
        failure = "its ONNX graph gives other results than torch"
    except OSError:
        raise
    except Exception as error:  # any architecture may fail to export, in its own way; torch still runs it
        _check_exporter(full)
        failure = f"it does not export to ONNX: {str(error).strip()[:200]}"
    finally:
        full.unlink(missing_ok=True)
    graph.unlink(missing_ok=True)
    return "torch", failure


def _check_exporter(path: Path) -> None:
    """Raise if not even a lookup table exports: the fault is then torch's, and must not be cached as the model's."""
    try:
        _export(torch.nn.Embedding.from_pretrained(torch.eye(2)), [0, 1], path)
    except OSError:
        raise
    except Exception as error:
        raise StreamerError(
            f"torch {torch.__version__} exports no model to ONNX ({str(error).strip()[:200]}); "
            'install the torch that constraints.txt names, or accept a slower run with the setting runtime = "torch"'
        ) from error


def _export(module: torch.nn.Module, example: list[int], path: Path) -> None:
    torch.onnx.export(
        module,
        (torch.tensor([example, example]),),
        path,
        input_names=["ids"],
        output_names=["output"],
        dynamic_axes={"ids": {0: "batch", 1: "length"}},
        opset_version=17,
        dynamo=False,
    )
