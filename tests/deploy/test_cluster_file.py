"""Offline only: none of the launcher's functions that call a cloud is used."""

import subprocess

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from tests.support import ROOT


@pytest.fixture(scope="module")
def config():
    """With the launcher's defaults filled in."""
    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))


def commands(config):
    return [command for key, value in config.items() if key.endswith("_commands") for command in value]


def test_it_is_a_valid_cluster_of_a_cpu_head_with_a_lasting_disk_and_gpu_workers(config):
    validate_config(config)
    head, workers = (config["available_node_types"][name] for name in (config["head_node_type"], "gpu"))
    assert "GPU" not in head["resources"]
    assert any(disk["Ebs"].get("DeleteOnTermination") is False for disk in head["node_config"]["BlockDeviceMappings"])
    assert workers["resources"]["GPU"] and workers["min_workers"] < workers["max_workers"]


def test_the_launchers_nightly_ray_and_open_dashboard_are_overridden(config):
    assert not [command for command in commands(config) if "ray-wheels" in command or "0.0.0.0" in command]


def test_workers_get_faiss_gpu_after_faiss_cpu_has_gone(config):
    steps = " ".join(config["worker_setup_commands"])
    assert steps.index("entity_streamer") < steps.index("uninstall --yes faiss-cpu") < steps.index("faiss-gpu")
    assert "faiss-gpu" not in " ".join(config["head_setup_commands"])


def test_the_commands_parse(config):
    script = "\n".join([*commands(config), (ROOT / "deploy" / "mount-disk.sh").read_text()])
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
