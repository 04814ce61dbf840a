"""Runs a prepared model on token ids, with results that do not depend on threads or batch mates."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from streamer.files.cache import cached
from streamer.models.card import GRAPH, TOKENIZER, read_card
from streamer.models.devices import GPU_FAILURES, cause_of, uses_gpu, warn_of_fallback
from streamer.models.probes import probe_ids
from streamer.settings import Device
from streamer.vectors import Floats

if TYPE_CHECKING:
    from streamer.models.torch_network import TorchNetwork

GPU = "cuda"  # as torch names it
_CALL_TOKENS = 512
_SHORT = 16  # tokens; a longer sequence gains nothing by sharing a call
_SHORT_CALL_TOKENS = 192
_WORTH_LOADING = 200  # short sequences; by then, sharing calls is likely to repay the loading of its graph
_SHARING_GRAPH = "own-scales-1.onnx"  # raise the number when `give_own_scales` changes

Network = Callable[[Sequence[Sequence[int]]], list[Floats]]


class _Call(NamedTuple):
    network: Network
    indexes: list[int]  # of the sequences


@dataclass(frozen=True)
class Hardware:
    """The threads and the GPU that one encoder may use."""

    threads: int = 1
    gpu: bool = False

    @classmethod
    def here(cls, device: Device = "auto") -> "Hardware":
        """Return all the cores that this process may use, and its GPU if `device` allows it and torch can use it."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return cls(cores, uses_gpu(device))


class OnnxNetwork:
    """Runs an ONNX graph on one thread. The sequences of a call have to be of one length."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session

    @classmethod
    def load(cls, graph: Path) -> "OnnxNetwork":
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every length seen
        unfused = ["SkipLayerNormFusion"]  # fused, the addition and the normalisation take several times as long
        if graph.name == _SHARING_GRAPH:
            unfused.append("MatMulIntegerToFloatFusion")  # that takes one scale for a call
        return cls(onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=unfused))

    def __call__(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        return list(self._session.run(None, {"ids": np.array(sequences, dtype=np.int64)})[0])


def load_tokenizer(file: Path) -> Tokenizer:
    return Tokenizer.from_file(str(file))


class Model:
    """A prepared folder's tokenizer and network. On a CPU each thread makes its own single-threaded calls.

    A model that fails on its GPU, as for lack of memory, moves to the CPU for good.
    """

    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self.card = read_card(folder)
        self.tokenizer = load_tokenizer(folder / TOKENIZER)
        self.hardware = hardware
        self._folder = folder
        self._on_gpu: TorchNetwork | None = None
        self._short_seen = 0
        frame = self.tokenizer.encode("a")
        inner = [index for index, special in enumerate(frame.special_tokens_mask) if not special]
        self._opening, self._closing = frame.ids[: inner[0]], frame.ids[inner[-1] + 1 :]

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> "Model":
        model = cls(folder, hardware)
        if hardware.gpu:
            model._load_on_gpu()
        else:
            model._load_on_cpu()
        return model

    @property
    def runtime(self) -> str:
        return f"cuda-{self._on_gpu.precision}" if self._on_gpu else self.card.runtime

    @property
    def room(self) -> int:
        """How many tokens of text fit in one sequence."""
        return self.card.max_tokens - len(self._opening) - len(self._closing)

    def run(self, sequences: Sequence[Sequence[int]], *, together: bool = False) -> list[Floats]:
        """Return the output for each sequence of text tokens: a vector, or a tagger's row of logits for each token.

        On a CPU an output depends on its sequence alone. `together` is quicker for short sequences, but then
        each output depends on the whole list, since int8 scales are shared within a call.
        """
        # Without special tokens, as in GPT-2, an empty text would be a sequence of nothing.
        framed = [[*self._opening, *ids, *self._closing] or [self.card.pad_id] for ids in sequences]
        outputs = self._run_on_gpu(framed) or self._run_on_cpu(framed, together)
        if not all(np.isfinite(output).all() for output in outputs):  # or it would be stored as a vector of zeros
            raise FloatingPointError(f"the {self.card.role}'s output is NaN or infinite")
        if self.card.role == "encoder":
            return outputs
        return [output[len(self._opening) : len(output) - len(self._closing)] for output in outputs]

    def _load_on_gpu(self) -> None:
        from streamer.models.torch_network import TorchNetwork

        try:
            self._on_gpu = TorchNetwork.load(self._folder, self.card, GPU)
            self._on_gpu.try_half_precision(probe_ids(self.tokenizer, self.card))
        except GPU_FAILURES as error:
            self._leave_gpu(error)

    def _load_on_cpu(self) -> None:
        self._on_cpu: Network
        if self.card.runtime == "torch":
            from streamer.models.torch_network import TorchNetwork

            self._on_cpu = TorchNetwork.load(self._folder, self.card, "cpu")
        else:
            self._on_cpu = OnnxNetwork.load(self._folder / GRAPH)

    def _leave_gpu(self, error: Exception) -> None:
        warn_of_fallback(cause_of(error))
        self._on_gpu, self.hardware = None, replace(self.hardware, gpu=False)
        self._load_on_cpu()

    def _run_on_gpu(self, framed: Sequence[Sequence[int]]) -> list[Floats] | None:
        try:
            return self._on_gpu(framed) if self._on_gpu else None
        except GPU_FAILURES as error:
            self._leave_gpu(error)
            return None

    def _run_on_cpu(self, framed: Sequence[Sequence[int]], together: bool) -> list[Floats]:
        if not framed:
            return []
        calls = list(self._calls(framed, together))

        def make(call: _Call) -> list[Floats]:
            return call.network([framed[index] for index in call.indexes])

        with self._one_thread_a_call(), ThreadPoolExecutor(self.hardware.threads) as pool:
            results = (pool.map if self.hardware.threads > 1 else map)(make, calls)
            placed = dict(zip((index for call in calls for index in call.indexes), chain(*results), strict=True))
        return [placed[index] for index in range(len(framed))]

    def _calls(self, framed: Sequence[Sequence[int]], together: bool) -> Iterator[_Call]:
        """Group the sequences into calls that need no padding and stay within the processor's cache."""
        alike: defaultdict[int, list[int]] = defaultdict(list)
        for index, sequence in enumerate(framed):
            alike[len(sequence)].append(index)
        self._short_seen += 0 if together else sum(len(sequence) <= _SHORT for sequence in framed)
        sharing = self._sharing if self._short_seen >= _WORTH_LOADING else None
        for length, members in alike.items():
            if together:
                network, size = self._on_cpu, max(1, _CALL_TOKENS // length)
            elif sharing and length <= _SHORT and len(members) > 2:
                network, size = sharing, _SHORT_CALL_TOKENS // length
            else:
                network, size = self._on_cpu, 1
            yield from (_Call(network, members[start : start + size]) for start in range(0, len(members), size))

    @cached_property
    def _sharing(self) -> Network | None:
        """A network that gives sequences which share a call their outputs alone, bit for bit, if there is one."""
        card = self.card
        plain = card.recipe.pooling in (("mean",), ("cls",)) and not (card.recipe.layers or card.prompt_tokens)
        if (card.role, card.runtime, plain) != ("encoder", "int8", True):
            return None
        longest = max(probe_ids(self.tokenizer, card), key=len)
        probes = [[longest[start : start + length] for start in range(3)] for length in (4, 7)]
        try:
            network = OnnxNetwork.load(_sharing_graph(self._folder))
            same = all(np.array_equal(network(own), [self._on_cpu([ids])[0] for ids in own]) for own in probes)
        except Exception:  # any architecture may fail in its own way, and then runs one sequence at a time
            return None
        return network if same else None

    def _one_thread_a_call(self) -> AbstractContextManager[None]:
        if self.card.runtime != "torch":
            return nullcontext()  # an ONNX session has its own thread count
        from streamer.models.torch_network import single_threaded

        return single_threaded()


def _sharing_graph(prepared: Path) -> Path:
    """Return the graph in which each sequence is quantised by itself. It is made on first use, and cached."""

    def build(draft: Path) -> None:
        from streamer.models.batching import give_own_scales

        give_own_scales(prepared / GRAPH, draft / _SHARING_GRAPH)

    return cached(f"graphs/{prepared.name}-{Path(_SHARING_GRAPH).stem}", build) / _SHARING_GRAPH
