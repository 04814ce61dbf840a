"""The encoder actors, as many as the work calls for and the cluster has room for."""

from typing import Any

import ray

from actors.mirror import DriverNode
from actors.stages import EncoderActor
from streamer.settings import Settings

RESTARTING: dict[str, Any] = {"max_restarts": -1, "max_task_retries": 3}


class EncoderPool:
    def __init__(self, settings: Settings, driver: DriverNode) -> None:
        self._driver = driver
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        # An actor that asks for more than any node has would wait for ever.
        cpus = min(settings.encoder_cpus, max(int(node.get("CPU", 0)) for node in nodes))
        room = sum(int(node.get("GPU", 0)) * settings.encoders_per_gpu for node in nodes)
        self._resources = {"num_cpus": cpus, "num_gpus": 1 / settings.encoders_per_gpu if room else 0}
        fitting = [int(node.get("CPU", 0)) // max(1, cpus) for node in nodes]
        if room:
            fitting = [
                min(n, int(node.get("GPU", 0)) * settings.encoders_per_gpu)
                for n, node in zip(fitting, nodes, strict=True)
            ]
        self.size = max(1, min(sum(fitting), settings.encoders or sum(fitting)))
        self._calls: dict[Any, list[Any]] = {}
        self._grow()

    def call(self, method: str, *arguments: object) -> Any:
        """Give a call to the least busy encoder, or to a further one if all are busy."""
        for actor, calls in self._calls.items():
            self._calls[actor] = (
                ray.wait(calls, num_returns=len(calls), timeout=0, fetch_local=False)[1] if calls else []
            )
        if all(self._calls.values()) and len(self._calls) < self.size:
            self._grow()
        actor = min(self._calls, key=lambda each: len(self._calls[each]))
        self._calls[actor].append(getattr(actor, method).remote(*arguments))
        return self._calls[actor][-1]

    def close(self) -> None:
        for actor in self._calls:
            ray.kill(actor)

    def _grow(self) -> None:
        self._calls[ray.remote(EncoderActor).options(**RESTARTING, **self._resources).remote(self._driver)] = []
