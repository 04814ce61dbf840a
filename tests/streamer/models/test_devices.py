"""The code for a GPU, with torch's CPU device in the card's place."""

from unittest.mock import Mock

import faiss
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from streamer.errors import InputError
from streamer.kb.dense import DenseIndex
from streamer.models import devices, network
from streamer.models.embedder import Embedder
from streamer.models.head import Head
from streamer.models.loading import load_transformer
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from streamer.vectors import cosines
from tests.tiny_models import VOCABULARY, save_bert

pytestmark = pytest.mark.usefixtures("own_cache")

TEXTS = ["Oslo", "Room 9", "The line to Bergen closes in March."]


@pytest.fixture(autouse=True)
def cpu_as_gpu(monkeypatch):
    monkeypatch.setattr(network, "GPU", "cpu")
    devices.warn_of_fallback.cache_clear()


def embedders(folder):
    prepared = prepare(str(folder), "encoder", "torch")
    return [Embedder(Model.load(prepared, Hardware(gpu=gpu))) for gpu in (True, False)]


def with_token_scaled(folder, token, factor):
    weights = load_file(save_bert(folder) / "model.safetensors")
    weights["embeddings.word_embeddings.weight"][VOCABULARY.index(token)] *= factor
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that can use no GPU")
def test_a_card_that_torch_cannot_use_is_passed_over_with_the_cause_unless_it_is_demanded(monkeypatch, caplog):
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    assert not Hardware.here("cpu").gpu and not caplog.text
    assert not Hardware.here("auto").gpu
    assert f"so the CPU does its work: {devices.gpu_trouble()}" in caplog.text
    with pytest.raises(InputError, match=r"set to cuda, but no GPU can be used: \w"):
        Hardware.here("cuda")


def test_half_precision_is_used_if_it_agrees_with_float32(tiny_encoder):
    on_gpu, on_cpu = embedders(tiny_encoder)
    assert cosines(on_gpu.embed(TEXTS), on_cpu.embed(TEXTS)).diagonal().min() > 0.98
    assert on_gpu.model.runtime == "cuda-float16"


@pytest.mark.parametrize(("token", "at_first"), [("[CLS]", "cuda-float32"), ("9", "cuda-float16")])
def test_a_model_that_overflows_in_half_precision_runs_in_float32(tmp_path, caplog, token, at_first):
    on_gpu, on_cpu = embedders(with_token_scaled(tmp_path / "model", token, 1e7))
    assert on_gpu.model.runtime == at_first  # no probe has a 9
    assert np.abs(on_gpu.embed(TEXTS).astype(int) - on_cpu.embed(TEXTS)).max() <= 1
    assert on_gpu.model.runtime == "cuda-float32"
    assert "in half precision" in caplog.text


def test_nan_is_an_error_and_not_a_vector(tmp_path):
    _, on_cpu = embedders(with_token_scaled(tmp_path / "model", "9", torch.nan))
    with pytest.raises(FloatingPointError, match="NaN"):
        on_cpu.embed_names(TEXTS)


@pytest.mark.parametrize(
    ("failing", "error", "cause"),
    [
        ("to", torch.OutOfMemoryError(), "the model does not fit in its memory"),
        ("forward", torch.OutOfMemoryError(), "one sequence does not fit in its memory"),
        ("forward", RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), "CUBLAS_STATUS_ALLOC_FAILED"),
    ],
)
def test_a_model_that_fails_on_its_card_moves_to_the_cpu(tiny_encoder, monkeypatch, caplog, failing, error, cause):
    prepared = prepare(str(tiny_encoder), "encoder", "onnx")
    on_gpu = Model.load(prepared, Hardware(gpu=True))

    def run_out(*_):
        raise error

    monkeypatch.setattr(Head, failing, run_out)
    model = Model.load(prepared, Hardware(gpu=True)) if failing == "to" else on_gpu
    assert np.array_equal(Embedder(model).embed(TEXTS), Embedder(Model.load(prepared, Hardware())).embed(TEXTS))
    assert model.runtime == "onnx"
    assert cause in caplog.text


@pytest.mark.parametrize("failing", ["add", "search"])
def test_a_kb_without_memory_on_the_card_is_searched_on_the_cpu(tmp_path, monkeypatch, caplog, failing):
    on_card = Mock(**{f"{failing}.side_effect": RuntimeError("alloc fail (cudaMalloc error out of memory [2])")})
    for name in ("StandardGpuResources", "GpuClonerOptions", "index_cpu_to_gpu"):
        monkeypatch.setattr(faiss, name, Mock(return_value=on_card), raising=False)
    vectors = np.random.default_rng(0).integers(-99, 99, (50, 16), dtype=np.int8)
    index = DenseIndex.open(vectors, tmp_path / "none", gpu=True)
    for _ in range(2):
        assert np.array_equal(index.search(vectors, 5), DenseIndex.exact(vectors).search(vectors, 5))
    assert caplog.text.count("searched on the CPU: alloc fail") == 1


def test_no_kernel_is_to_be_fetched_from_the_hub(tiny_encoder, monkeypatch):
    asked = []
    monkeypatch.setattr("transformers.PreTrainedModel.set_use_kernels", lambda _, use, *rest: asked.append(use))
    load_transformer(tiny_encoder, "encoder")
    assert asked == [False]
