"""Runs a prepared model on token ids, with results that do not depend on threads or batch mates."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from streamer.models.prepare import Card, read_card
from streamer.vectors import Floats

GRAPH = "graph.onnx"
TOKENIZER = "tokenizer.json"
_CALL_TOKENS = 512

Network = Callable[[Sequence[Sequence[int]]], list[Floats]]


@dataclass(frozen=True)
class Hardware:
    """What one encoder may use."""

    threads: int = 1
    gpu: bool = False

    @classmethod
    def here(cls) -> "Hardware":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        if not shutil.which("nvidia-smi"):  # spares a machine without a GPU the import of torch
            return cls(cores)
        import torch

        return cls(cores, torch.cuda.is_available())


class OnnxNetwork:
    """Takes sequences of one length."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session

    @classmethod
    def load(cls, graph: Path) -> "OnnxNetwork":
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every length seen
        return cls(onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"]))

    def __call__(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        return list(self._session.run(None, {"ids": np.array(sequences, dtype=np.int64)})[0])


class Model:
    """A tokenizer and its network. On a CPU each thread makes its own single-threaded calls."""

    def __init__(self, card: Card, tokenizer: Tokenizer, network: Network, hardware: Hardware) -> None:
        self.card = card
        self.tokenizer = tokenizer
        self.hardware = hardware
        self._network = network
        frame = tokenizer.encode("a")
        inner = [at for at, special in enumerate(frame.special_tokens_mask) if not special]
        self._opening, self._closing = frame.ids[: inner[0]], frame.ids[inner[-1] + 1 :]

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> "Model":
        card = read_card(folder)
        network: Network
        if hardware.gpu or card.runtime == "torch":
            from streamer.models.torch_network import TorchNetwork

            network = TorchNetwork.load(folder, card, "cuda" if hardware.gpu else "cpu")
        else:
            network = OnnxNetwork.load(folder / GRAPH)
        return cls(card, Tokenizer.from_file(str(folder / TOKENIZER)), network, hardware)

    @property
    def runtime(self) -> str:
        return "cuda-float16" if self.hardware.gpu else self.card.runtime

    @property
    def room(self) -> int:
        """How many tokens of text fit in one sequence."""
        return self.card.max_tokens - len(self._opening) - len(self._closing)

    def run(self, sequences: Sequence[Sequence[int]], *, together: bool = False) -> list[Floats]:
        """The output for each sequence of text tokens; a tagger's has a row for each of them.

        On a CPU it depends on that sequence alone. `together` is quicker for short ones, but then it
        depends on the whole list, since int8 scales are shared within a call.
        """
        framed = [[*self._opening, *ids, *self._closing] for ids in sequences]
        if self.hardware.gpu:
            outputs = self._network(framed)
        else:
            calls = _by_length(framed) if together else [[at] for at in range(len(framed))]
            with ThreadPoolExecutor(self.hardware.threads) as pool:
                results = pool.map(self._network, ([framed[at] for at in call] for call in calls))
                placed = dict(zip(chain(*calls), chain(*results), strict=True))
            outputs = [placed[at] for at in range(len(framed))]
        if self.card.role == "encoder":
            return outputs
        return [output[len(self._opening) : len(output) - len(self._closing)] for output in outputs]


def _by_length(sequences: Sequence[Sequence[int]]) -> list[list[int]]:
    """Calls that need no padding and stay within the processor's cache."""
    alike: defaultdict[int, list[int]] = defaultdict(list)
    for at, sequence in enumerate(sequences):
        alike[len(sequence)].append(at)
    calls = []
    for length, members in alike.items():
        size = max(1, _CALL_TOKENS // length)
        calls += [members[start : start + size] for start in range(0, len(members), size)]
    return calls
