import json
import subprocess
import sys

from benchmarks import kills_cluster
from tests.support import ROOT


def test_a_few_kills_at_random_moments_change_no_export(tmp_path):
    victims = ["newkb", "encoder", "driver"]
    result = kills_cluster.run(tmp_path, victims, documents=600, seed=0)
    assert result["kills"] == dict.fromkeys(victims, 1)
    assert not any(result["exports_that_differ_by_run"])


def test_a_killed_command_that_is_run_again_changes_no_export():
    command = [sys.executable, "-m", "benchmarks.kills", "--commands", "7", "--cluster", "0"]
    done = subprocess.run([*command, "--only", "forget", "kb sync in steps"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout) == {"kills": {"forget": 4, "kb sync in steps": 3}, "runs_that_differ": 0}
