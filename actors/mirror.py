"""Copies folders of the driver's cache to the node that needs them, so that workers share no disk with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from streamer.cache import cache_root, cached, file_sizes

_CHUNK = 32 << 20


@dataclass(frozen=True)
class DriverNode:
    node_id: str
    cache: Path

    @classmethod
    def here(cls) -> "DriverNode":
        return cls(ray.get_runtime_context().get_node_id(), cache_root())

    @property
    def placement(self) -> dict[str, Any]:
        """The options that put a task or an actor on that node."""
        return {
            "num_cpus": 0,
            "scheduling_strategy": NodeAffinitySchedulingStrategy(self.node_id, soft=False),
        }

    def fetch(self, key: str) -> Path:
        """This node's copy of the folder. A key names its content, so a copy never goes stale."""

        def copy(draft: Path) -> None:
            source = self.cache / key
            for name, size in ray.get(_list.options(**self.placement).remote(source)).items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("wb") as file:
                    for start in range(0, size, _CHUNK):
                        file.write(ray.get(_read.options(**self.placement).remote(source / name, start)))

        return cached(key, copy)


@ray.remote
def _list(folder: Path) -> dict[str, int]:
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} has gone from the driver's cache")
    return file_sizes(folder)


@ray.remote
def _read(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(_CHUNK)
