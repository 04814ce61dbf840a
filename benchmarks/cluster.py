"""A real Ray cluster on loopback whose nodes and actors can be killed. Each worker has a cache of its own.

It lives in a process of its own, which ends it when the parent goes: Ray reads its settings on import.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from actors.cluster import loopback_environment

ACTORS = {"encoder": "EncoderActor", "newkb": "NewKbActor"}
# Unless they are named, a node waits for its agents to choose them, and on a busy machine misses its 30 s to start.
_PORTS = ("metrics_agent_port", "metrics_export_port", "runtime_env_agent_port", "dashboard_agent_listen_port")
_QUICK_TO_NOTICE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 3,
    "worker_register_timeout_seconds": 600,
}


class LoopbackCluster:
    """A head without CPUs, and the workers that are added to it."""

    def __init__(self, *, jobs: bool = False) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True)
        self.home = Path(self._home.name)
        private = {"RAY_TMPDIR": str(self.home), "RAY_AUTH_MODE": "token", "RAY_JOB_STOP_WAIT_TIME_S": "60"}
        self.environment = os.environ | loopback_environment(self.home) | private
        self._keeper = subprocess.Popen(
            [sys.executable, __file__], env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.head = self._add({"num_cpus": 0, "include_dashboard": jobs, "_system_config": _QUICK_TO_NOTICE}, {})
        self.address: str = self.head["address"]
        self.workers: dict[str, dict[str, Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def add_worker(self, name: str, cpus: int = 1, gpus: int = 0) -> None:
        """Start a worker, whose GPUs are only logical. One that comes back under its name finds its cache."""
        own = {"XDG_CACHE_HOME": str(self.home / name), "HF_HOME": str(self.home / name), "HF_HUB_OFFLINE": "1"}
        self.workers[name] = self._add({"num_cpus": cpus, "num_gpus": gpus}, own)

    def kill_worker(self, name: str) -> None:
        kill_trees(self.workers.pop(name)["pids"])

    def kill_head(self) -> None:
        kill_trees(self.head["pids"])

    def actors(self, kind: str, worker: str | None = None) -> list[Any]:
        """Find the processes of this cluster's actors of a kind."""
        found = []
        for process in _trees(self.workers[worker]["pids"] if worker else [self._keeper.pid]):
            with suppress(psutil.Error):
                if "".join(process.cmdline()[:1]).startswith(f"ray::{ACTORS[kind]}"):
                    found.append(process)
        return found

    def kill(self) -> None:
        if self._keeper.poll() is None:
            kill_trees([self._keeper.pid])
            self._keeper.communicate()
        self._home.cleanup()

    def _add(self, options: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
        assert self._keeper.stdin and self._keeper.stdout
        print(json.dumps([options, environment]), file=self._keeper.stdin, flush=True)
        return dict(json.loads(self._keeper.stdout.readline()))


def kill_trees(pids: list[int]) -> None:
    for process in _trees(pids):
        with suppress(psutil.Error):
            process.kill()


def _trees(pids: list[int]) -> list[Any]:
    found = []
    for pid in pids:
        with suppress(psutil.Error):
            found += [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return found


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _keep() -> None:
    """Start a node for each line of standard input."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from ray.cluster_utils import Cluster

    cluster = Cluster(enable_token_auth=True)
    for line in sys.stdin:
        options, environment = json.loads(line)
        os.environ.update(environment)
        ports: dict[str, Any] = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
        node = cluster.add_node(node_ip_address="127.0.0.1", dashboard_port=0, **ports, **options)
        pids = [info.process.pid for kind in node.all_processes.values() for info in kind]
        print(json.dumps({"address": cluster.address, "jobs": node.webui_url, "pids": pids}), file=answers, flush=True)


if __name__ == "__main__":
    _keep()
