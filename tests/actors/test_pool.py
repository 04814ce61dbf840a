"""The pool on a real cluster with logical GPUs. Each scene runs in a driver of its own: see scenes.py."""

import json
import os
import subprocess
import sys

import pytest

from actors.shares import Room
from benchmarks.cluster import LoopbackCluster
from streamer import Workspace
from streamer.settings import Settings
from tests.support import ROOT, run, stream, write_lines


@pytest.mark.parametrize(
    ("nodes", "settings", "room"),
    [
        ([{"CPU": 1}], {"encoder_cpus": 4}, Room(1, 0, 1)),
        ([{"CPU": 5}, {"CPU": 1}], {"encoder_cpus": 2}, Room(2, 0, 2)),
        ([{}], {}, Room(1, 0, 0)),
        ([{"CPU": 16}, {"CPU": 4, "GPU": 1}], {}, Room(1, 0.5, 1, 1)),
        ([{"CPU": 4, "GPU": 1}], {"encoders_per_gpu": 1}, Room(1, 0.5, 1, 1)),
        ([{"CPU": 4, "GPU": 1}] * 3, {"encoders_per_gpu": 1}, Room(1, 1, 2, 1)),
        ([{"CPU": 8, "GPU": 2}], {"encoders_per_gpu": 3}, Room(1, 0.3333, 4, 2)),
        ([{"CPU": 2, "GPU": 4}], {}, Room(1, 0.5, 2, 0)),
    ],
)
def test_encoders_ask_for_what_exists_and_leave_half_a_gpu(nodes, settings, room):
    assert Room.among(nodes, Settings(**settings)) == room


def test_the_pool_follows_the_backlog_the_nodes_and_learning():
    with LoopbackCluster() as cluster:
        cluster.add_worker("cpus", cpus=2)
        command = [sys.executable, "-m", "tests.actors.scenes", cluster.address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=cluster.environment, cwd=ROOT, **pipes) as driver:

            def play(scene):
                print(scene, file=driver.stdin, flush=True)
                return json.loads(next(line for line in driver.stdout if line.startswith("{")))

            assert play("two_cpus") == {"threads": 2, "pools": [2], "gpus": []}
            assert play("backlog") == {"encoders": [{"threads": 1, "pools": [1], "gpus": []}] * 2, "asks": {"CPU": 1}}
            assert play("learning") == {"encoders": 1, "granted": [{"CPU": 1}, {}]}
            play("backlog")
            assert play("idle") == {"encoders": 1, "free_cpus": 1, "asks": None}
            cluster.add_worker("gpu", cpus=4, gpus=1)
            on_gpu = {"threads": 1, "pools": [1], "gpus": ["0"]}
            assert play("backlog") == {"encoders": [on_gpu], "asks": {"CPU": 2, "GPU": 1}}
            assert play("learning") == {"encoders": 1, "granted": [{"GPU": 0.25}] * 2}
            cluster.kill_worker("gpu")
            assert play("node_lost") == {"threads": 1, "pools": [1], "gpus": []}


def test_embedded_ray_starts_on_one_core(workspace, tmp_path):
    core = str(min(os.sched_getaffinity(0)))
    source = write_lines(tmp_path / "in.jsonl", stream(4))
    one_cpu = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'}  # Ray counts the machine's cores, not ours
    done = run("ingest", source, "--workspace", tmp_path / "ws", prefix=("taskset", "-c", core), env=one_cpu)
    assert Workspace(tmp_path / "ws").status()["documents"] == 4
    assert "autoscaler" not in done.stdout + done.stderr
