import shutil

import numpy as np
import pytest
import torch
import transformers

from streamer.errors import InputError
from streamer.models import network
from streamer.models.card import GRAPH, read_card
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model, OnnxNetwork
from streamer.models.prepare import fingerprint_of, prepare
from streamer.models.torch_network import TorchNetwork
from streamer.settings import Settings
from streamer.text.english import WORD_LIST
from streamer.vectors import cosines, quantise

TEXTS = ["Oslo", "Zorvex Labs", "acute kidney failure", "The line to Bergen closes for repairs in March."]


def embedder(runtime="auto", threads=1):
    return Embedder(Model.load(prepare(Settings().encoder, "encoder", runtime), Hardware(threads)))


def token_ids(texts):
    return [row.ids for row in embedder().model.tokenizer.encode_batch(texts, add_special_tokens=False)]


@pytest.mark.parametrize(("runtime", "least"), [("auto", 0.97), ("onnx", 0.995), ("torch", 0.995)])
def test_every_runtime_agrees_with_plain_transformers(downloaded, runtime, least):
    tokenizer = transformers.AutoTokenizer.from_pretrained(downloaded["encoder"])
    model = transformers.AutoModel.from_pretrained(downloaded["encoder"])
    with torch.inference_mode():
        theirs = np.stack([model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0).numpy() for text in TEXTS])
    ours = embedder(runtime)
    assert ours.model.runtime == runtime.replace("auto", "int8")
    assert cosines(ours.embed(TEXTS), quantise(theirs)).diagonal().min() > least


@pytest.mark.parametrize("runtime", ["auto", "torch"])
def test_a_vector_depends_on_its_text_alone(runtime):
    one = embedder(runtime)
    alone = np.vstack([one.embed([text]) for text in TEXTS])
    assert np.array_equal(embedder(runtime, threads=3).embed_names(TEXTS[::-1] * 2)[:4], alone[::-1])


def test_dot_products_are_exact_in_any_order():
    vectors = quantise(np.random.default_rng(0).standard_t(5, (200, 384)).astype(np.float32))
    assert np.array_equal(cosines(vectors, vectors), cosines(vectors[:, ::-1], vectors[:, ::-1]))
    assert np.allclose(cosines(vectors, vectors).diagonal(), 1, atol=0.02)


def test_padded_batches_halve_when_memory_runs_out_and_give_the_same_vectors():
    folder = prepare(Settings().encoder, "encoder", "torch")
    network = TorchNetwork.load(folder, read_card(folder), "cpu")
    sequences = [[101, *range(2000, 2000 + length), 102] for length in (3, 9, 5, 7, 1, 8)]
    alone, sizes = [network([each])[0] for each in sequences], []

    def small_card(_, inputs):
        sizes.append(len(inputs[0]))
        if inputs[0].numel() > 24:
            raise torch.OutOfMemoryError

    network._head.register_forward_pre_hook(small_card)
    assert np.allclose(network(sequences), alone, atol=1e-4)
    assert sizes[:3] == [6, 3, 1]


def test_a_model_is_known_by_its_content_wherever_it_lies(downloaded, tmp_path):
    copy = shutil.copytree(downloaded["encoder"], tmp_path / "copy")
    assert prepare(str(copy), "encoder", "auto") == prepare(Settings().encoder, "encoder", "auto")


def test_a_model_that_changed_under_its_name_is_refused(downloaded):
    other = fingerprint_of(prepare(Settings().tagger, "tagger", "auto"))
    with pytest.raises(InputError, match="has changed since"):
        prepare(Settings().encoder, "encoder", "auto", expected=other)


def test_what_is_no_model_of_that_kind_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        prepare(str(tmp_path), "encoder", "auto")
    with pytest.raises(InputError, match="does not exist"):
        prepare(str(tmp_path / "gone"), "encoder", "auto")
    with pytest.raises(InputError, match="not a token classifier"):
        prepare(Settings().encoder, "tagger", "auto")


def test_the_default_encoder_keeps_the_cache_entry_of_the_first_release():
    """The KB indexes, which take long to make, are named after it."""
    assert prepare(Settings().encoder, "encoder", "auto").name == "8d8e502a2ef2a13589b5f9f0e5c144c7-encoder-auto-1"


def test_many_names_share_calls_and_keep_the_vectors_that_they_have_alone(monkeypatch):
    words = WORD_LIST.read_text().split()[5_000:]
    names = [" ".join(words[start : start + 1 + start % 7]) for start in range(300)]
    alone = embedder().model.run(token_ids(names[:60]))  # too few to load the graph that shares calls
    sizes, call = [], OnnxNetwork.__call__
    monkeypatch.setattr(OnnxNetwork, "__call__", lambda self, some: sizes.append(len(some)) or call(self, some))
    assert np.array_equal(embedder(threads=2).model.run(token_ids(names))[:60], alone)
    assert len(sizes) < len(names) / 3


def test_a_graph_whose_sequences_affect_each_other_is_not_shared(monkeypatch):
    monkeypatch.setattr(network, "_sharing_graph", lambda prepared: prepared / GRAPH)
    ids = token_ids(WORD_LIST.read_text().split()[5_000:5_250])
    assert np.array_equal(embedder().model.run(ids)[:9], embedder().model.run(ids[:9]))
