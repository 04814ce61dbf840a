"""The speed benchmark's baselines: the same models in plain transformers. Each function returns its CPU seconds."""

import time
from collections.abc import Sequence

import faiss
import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, pipeline

from streamer.models.embedder import MAX_TOKENS
from streamer.records import Document
from streamer.settings import Settings
from streamer.vectors import Floats

_BATCH = 32
_WINDOW = 64


def detecting(documents: Sequence[Document]) -> float:
    """Return the tagging pipeline's CPU time. Without a stride it would read only the start of a long text."""
    tag = pipeline("token-classification", Settings().tagger, aggregation_strategy="first", stride=32, device="cpu")
    texts = sorted((document.text for document in documents), key=len)
    tag(texts[:2])
    start = time.process_time()
    tag(texts, batch_size=8)
    return time.process_time() - start


class _Encoder:
    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(Settings().encoder)
        self._model = AutoModel.from_pretrained(Settings().encoder).eval()
        self.dimension: int = self._model.config.hidden_size
        self(["warm up"] * _BATCH, _WINDOW)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str], tokens: int) -> Floats:
        vectors = []
        for start in range(0, len(texts), _BATCH):
            some = list(texts[start : start + _BATCH])
            inputs = self.tokenizer(some, padding=True, truncation=True, max_length=tokens, return_tensors="pt")
            mask = inputs["attention_mask"][..., None]
            vectors.append((self._model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1))
        return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


def encoding(texts: Sequence[str]) -> float:
    encoder = _Encoder()
    start = time.process_time()
    encoder(texts, MAX_TOKENS)
    return time.process_time() - start


def linking(documents: Sequence[Document], entities: int) -> float:
    """Time linking as the paper does it. Flat search takes as long whatever its vectors are, so they are random."""
    encoder = _Encoder()
    index = faiss.IndexFlatIP(encoder.dimension)
    index.add(np.random.default_rng(0).random((entities, encoder.dimension), dtype=np.float32))
    start, windows = time.process_time(), []
    for document in documents:
        tokens = encoder.tokenizer(document.text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        starts, ends = zip(*tokens["offset_mapping"], strict=True)
        for mention in document.mentions or ():
            middle = int(np.searchsorted(starts, mention.start))
            first = max(0, min(middle - _WINDOW // 2, len(starts) - _WINDOW))
            windows.append(document.text[starts[first] : ends[min(first + _WINDOW, len(ends)) - 1]])
    index.search(encoder(windows, _WINDOW), 10)
    return time.process_time() - start
