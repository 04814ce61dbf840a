"""How encoders and learning share a cluster: what is always left free, and how encoders are asked to give way."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self
from uuid import uuid4

import ray
from ray.util import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from streamer.errors import StreamerError
from streamer.settings import Settings

LEARNING_GPUS = 0.5  # for the trainer and the teacher together
_CLAIM = "streamer-learning-"
_CLAIM_SECONDS = 900

Node = Mapping[str, float]


def live_nodes() -> list[Node]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


@dataclass(frozen=True)
class Room:
    """What one encoder asks for, how many fit, and how many more would if learning were left nothing."""

    cpus: int
    gpus: float
    encoders: int
    spare: int = 0

    @classmethod
    def among(cls, nodes: Sequence[Node], settings: Settings) -> Self:
        """Encoders take GPUs if there are any, and then only those."""
        with_gpus = [node for node in nodes if node.get("GPU") and node.get("CPU")]
        # An actor that asks for more than any node has would wait for ever.
        cpus = max(1, min(settings.encoder_cpus, max(int(node.get("CPU", 0)) for node in with_gpus or nodes)))
        if not with_gpus:
            return cls(cpus, 0, sum(int(node.get("CPU", 0)) // cpus for node in nodes))
        cards = sum(int(node["GPU"]) for node in with_gpus)
        per_gpu = max(settings.encoders_per_gpu, 2 if cards == 1 else 1)
        fitting = sum(min(int(node["CPU"]) // cpus, int(node["GPU"]) * per_gpu) for node in with_gpus)
        encoders = min(fitting, cards * per_gpu - math.ceil(LEARNING_GPUS * per_gpu))
        return cls(cpus, 10_000 // per_gpu / 10_000, encoders, fitting - encoders)  # Ray counts in ten-thousandths

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.cpus, "GPU": self.gpus} if self.gpus else {"CPU": self.cpus}


@contextmanager
def learning_room() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The options for the trainer and for the teacher. Encoders of any job give way until both have a place.

    Each gets half of LEARNING_GPUS. Without a GPU, the trainer gets half the CPUs of the largest node.
    """
    nodes = live_nodes()
    if any(node.get("GPU") for node in nodes):
        bundles = [{"GPU": LEARNING_GPUS / 2}] * 2
    elif cpus := max(int(node.get("CPU", 0)) for node in nodes) // 2:
        bundles = [{"CPU": cpus}]
    else:  # a lone core has to stay with an encoder
        yield {"num_cpus": 0}, {"num_cpus": 0}
        return
    group = placement_group(bundles, strategy="STRICT_PACK", name=f"{_CLAIM}{uuid4().hex}")
    try:
        if not group.wait(_CLAIM_SECONDS):
            raise StreamerError(f"the cluster had no room for learning ({bundles}) within {_CLAIM_SECONDS} seconds")
        shared = {"num_gpus": bundles[0].get("GPU", 0), "scheduling_strategy": PlacementGroupSchedulingStrategy(group)}
        yield shared | {"num_cpus": bundles[0].get("CPU", 0)}, shared | {"num_cpus": 0}
    finally:
        remove_placement_group(group)


def learning_waits() -> bool:
    """A claim is a placement group, so it ends with its job however that ends."""
    groups = placement_group_table().values()
    return any(each["name"].startswith(_CLAIM) and each["state"] in ("PENDING", "RESCHEDULING") for each in groups)
