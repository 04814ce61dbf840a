"""One followed ingestion on a head and two workers meets one fault after another.

After each, more documents are sent, and the workspace has to equal one that met no fault.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cluster import ACTORS, LoopbackCluster
from streamer import Workspace
from streamer.files.cache import cache_root
from streamer.workspace.loader import Loader
from tests.support import KB, ROOT, STREAMER, doc, exports, run, stream, wait_for, write_lines

SETTINGS = {"batch_size": 2, "batch_seconds": 3600}
PATIENCE = 600


class Job:
    def __init__(self, folder, cluster):
        self.folder, self.cluster = folder, cluster
        # A KB of its own, because its index gets damaged.
        kb = write_lines(folder / "kb.jsonl", [*KB, {"id": "own", "title": "Faultville"}])
        self.workspace, self.unbroken = (Workspace.open(folder / n, kb=kb, settings=SETTINGS) for n in ("ws", "same"))
        self.feed = write_lines(folder / "feed.jsonl", [])
        self.sent, self.compared = [], 0
        self.start()

    def start(self):
        command = "ingest", self.feed, "--follow", "-w", self.folder / "ws", "--address", self.cluster.address
        with (self.folder / "log").open("w") as log:
            self.driver = subprocess.Popen(
                [sys.executable, "-m", "tests.actors.poisoned", *command, "--port", "0"],
                env=self.cluster.environment,
                cwd=ROOT,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def send(self, count=6, extra=()):
        documents = stream(len(self.sent) + count)[len(self.sent) :]
        self.sent += documents
        with self.feed.open("a") as file:
            file.writelines(json.dumps(each) + "\n" for each in [*documents, *extra])

    def until(self, condition):
        def holds():
            assert self.driver.poll() is None, self.log
            return condition()

        return wait_for(holds, PATIENCE)

    def check(self):
        self.unbroken.ingest(self.sent[self.compared :])
        self.compared = len(self.sent)
        self.until(lambda: self.workspace.status()["documents"] >= len(self.sent))
        assert exports(self.workspace) == exports(self.unbroken)

    def metric(self, name, **labels):
        address = next(word for word in self.log.split() if word.startswith("http://127.0.0.1:"))
        with urlopen(f"{address.rstrip('/')}/metrics") as answer:
            families = text_string_to_metric_families(answer.read().decode())
        return next(s.value for family in families for s in family.samples if (s.name, s.labels) == (name, labels))

    def busy_workers(self):
        return [name for name in self.cluster.workers if self.cluster.actors("encoder", name)]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with LoopbackCluster() as cluster:
        for name in ("a", "b"):
            cluster.add_worker(name)
        job = Job(tmp_path_factory.mktemp("faults"), cluster)
        try:
            job.send()
            job.check()
            yield job
        finally:
            job.driver.kill()
            job.cluster.kill()


def test_workers_use_no_file_of_the_head(job):
    used = {
        Path(file.path)
        for name in job.busy_workers()
        for encoder in job.cluster.actors("encoder", name)
        for file in (*encoder.open_files(), *encoder.memory_maps())
    }
    heads = cache_root(), job.folder, Path(job.cluster.environment["HF_HOME"])
    assert not [path for path in used if any(map(path.is_relative_to, heads))]
    assert any("snapshots" in path.parts and path.is_relative_to(job.cluster.home) for path in used)


def test_a_second_ingestion_is_refused(job):
    assert "another ingestion" in run("ingest", job.feed, "-w", job.folder / "ws", "--engine", "local", status=1).stderr


@pytest.mark.parametrize("kind", ACTORS)
def test_a_killed_actor_is_replaced(job, kind):
    restarts = job.metric("streamer_actor_restarts_total", actor=kind)
    victims = job.cluster.actors(kind)
    for victim in victims:
        victim.suspend()  # so that it dies with a call on its way
    job.send()
    job.until(lambda: job.metric("streamer_backlog_records"))
    for victim in victims:
        victim.kill()
    job.check()
    assert job.metric("streamer_actor_restarts_total", actor=kind) > restarts


def test_hung_actors_are_replaced(job):
    kinds = "encoder", "newkb"
    Workspace.open(job.folder / "ws", settings={"stage_timeout": 10})
    job.send(2)
    job.check()  # so that the driver has seen the setting
    victims = [victim for kind in kinds for victim in job.cluster.actors(kind)]
    for victim in victims:
        victim.suspend()
    job.send()
    job.check()
    Workspace.open(job.folder / "ws", settings={"stage_timeout": 600})
    assert [kind for kind in kinds if not job.metric("streamer_hung_actors_total", actor=kind)] == []
    assert "An encoder gave no answer for" in job.log and "The newkb actor gave no answer for" in job.log
    job.until(lambda: not any(victim.is_running() for victim in victims))


def test_a_new_kb_actor_that_is_slow_to_start_is_waited_for(job):
    (old,) = job.cluster.actors("newkb")
    old.kill()
    with job.workspace._folder.lock("writer"):
        job.send()
        job.until(lambda: [each for each in job.cluster.actors("newkb") if each != old])
        assert job.workspace.status()["documents"] < len(job.sent)
    job.check()


def test_a_document_that_kills_its_actor_is_set_aside(job):
    job.send(1, [doc("poison", "[Oslo] is cold.")])
    job.check()
    assert [row["doc_id"] for row in job.workspace.rows("bad-records")] == ["poison"]
    job.send()
    job.check()


def test_a_full_disk_is_waited_out(job):
    (writer,) = job.cluster.actors("newkb")
    before = writer.rlimit(resource.RLIMIT_FSIZE)
    writer.rlimit(resource.RLIMIT_FSIZE, (1, before[1]))
    job.send()
    job.until(lambda: job.metric("streamer_disk_full"))
    assert job.metric("streamer_backlog_records") > 0
    writer.rlimit(resource.RLIMIT_FSIZE, before)
    job.check()
    assert job.metric("streamer_disk_full") == 0
    assert "The disk takes no more" in job.log


def test_index_files_that_are_cut_in_half_are_made_again(job):
    with job.workspace._folder.connect() as database:
        index = Loader(job.workspace._folder, database).snapshot_folder() / "names.npy"
    copies = [job.cluster.home / name / "streamer" / index.relative_to(cache_root()) for name in job.busy_workers()]
    whole = index.read_bytes()
    for path in (index, *copies):
        if path.exists():
            os.truncate(path, len(whole) // 2)
    for victim in job.cluster.actors("encoder"):
        victim.kill()
    job.send()
    job.until(lambda: job.workspace.status()["documents"] == len(job.sent))  # before this process can mend it
    assert index.read_bytes() == whole
    job.check()


def test_the_encoder_of_a_killed_worker_moves_to_the_other(job):
    job.send()
    job.cluster.kill_worker(job.busy_workers()[0])
    job.send()
    job.check()
    assert job.busy_workers() == list(job.cluster.workers)


def test_a_killed_driver_resumes(job):
    job.send(12)
    job.until(lambda: job.workspace.status()["documents"] > job.compared)
    job.driver.kill()
    job.start()
    job.check()


def test_after_the_head_is_killed_a_new_cluster_resumes_and_ray_job_stop_ends_it_cleanly(job):
    job.send(12)
    job.until(lambda: job.workspace.status()["documents"] > job.compared)
    job.cluster.kill_head()
    assert job.driver.wait(PATIENCE) != 0
    job.cluster.kill()
    job.cluster = LoopbackCluster(jobs=True)
    job.cluster.add_worker("a")
    ray = [Path(sys.executable).with_name("ray"), "job"]
    options = {"env": job.cluster.environment | {"RAY_API_SERVER_ADDRESS": f"http://{job.cluster.head['jobs']}"}}
    (job.folder / "empty").mkdir()

    def submit(name, workspace):
        flags = "--submission-id", name, "--working-dir", job.folder / "empty"
        command = *STREAMER, "ingest", job.feed, "--follow", "-w", workspace, "--parts", job.folder / "parts"
        return subprocess.Popen([*ray, "submit", *flags, "--", *command], stdout=subprocess.PIPE, text=True, **options)

    assert "temporary copy of its --working-dir" in submit("lost", "ws").communicate(timeout=PATIENCE)[0]
    job.driver = submit("kept", job.folder / "ws")
    job.send()
    job.check()
    subprocess.run([*ray, "stop", "kept"], check=True, timeout=PATIENCE, **options)
    output = job.driver.communicate(timeout=PATIENCE)[0]
    assert "Stopped. The same command resumes." in output
    assert "Traceback" not in output
    assert not job.workspace.status()["ingesting"]
