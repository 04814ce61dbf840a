"""`streamer ingest` as users run it. Every way of running it has to give the export of the plainest one."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import Mock

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from actors.cluster import loopback_environment
from jobs.cli import app
from streamer import StreamerError, Workspace
from streamer.workspace import create
from tests.support import KB, ROOT, STREAMER, doc, exports, read_lines, run, stream, wait_for, write_lines

RAW = read_lines(ROOT / "examples" / "news.jsonl")


@pytest.fixture(scope="module")
def job(tmp_path_factory, kb_file):
    """The arguments, less the workspace. The input has raw text, a bad record and a document in two versions."""
    records = [*RAW[:3], *stream(150), {"id": "bad"}, doc("d7", "Now [Lima] alone."), *RAW[3:], *stream(240)[150:]]
    return [
        "ingest",
        write_lines(tmp_path_factory.mktemp("job") / "in.jsonl", records),
        "--kb",
        kb_file,
        "--batch-size",
        4,
    ]


@pytest.fixture(scope="module")
def expected(job, tmp_path_factory):
    path = tmp_path_factory.mktemp("local")
    run(*job, "--workspace", path, "--engine", "local")
    found = exports(Workspace(path))
    assert len(found["documents"]) == 246
    return found


def batches(path):
    with suppress(StreamerError):
        return Workspace(path).status()["batches"]
    return 0


def test_embedded_ray_gives_the_same_export_and_stays_on_loopback(job, expected, tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not (shutil.which("strace") and shutil.which("unshare")) or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs strace, and leave to make a network namespace")
    calls, home = tmp_path / "calls", tmp_path / "home"
    home.mkdir()
    traced = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", "connect,sendto,sendmsg,sendmmsg", "-o", calls]
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "ORT_"))}
    done = run(*job, "--workspace", tmp_path / "ws", prefix=[*isolated, *traced], env=plain | {"HOME": str(home)})

    assert exports(Workspace(tmp_path / "ws")) == expected
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"', calls.read_text()))
    assert "127.0.0.1" in addresses <= {"127.0.0.1", "::1", "0.0.0.0", "::"}
    assert list(home.iterdir()) == []
    assert "documents  246 " in done.stdout
    assert "streamer export mentions" in done.stdout
    assert re.search(r"1 record set aside:\n.*in.jsonl, line 154: .*text", done.stderr)


def test_a_killed_run_resumes_to_the_same_export_and_serves_metrics_meanwhile(job, expected, tmp_path):
    command = [*STREAMER, *map(str, job), "--workspace", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        try:
            url = next(match[0] for line in driver.stderr if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
            wait_for(lambda: batches(tmp_path) >= 3)
            started = psutil.Process(driver.pid).children(recursive=True)
            page = httpx.get(f"{url}/metrics").text
        finally:
            driver.kill()
    assert 3 <= batches(tmp_path) < expected["changes"][-1]["batch"]
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    assert sum(each.value for each in samples if each.name == "streamer_documents_total") >= 8
    timed = {each.labels["stage"] for each in samples if each.name == "streamer_stage_seconds_sum" and each.value}
    assert timed >= {"detect", "encode", "search", "link", "nil", "cluster", "commit"}

    run(*job, "--workspace", tmp_path)
    assert exports(Workspace(tmp_path)) == expected
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in started))


SUBMIT = """
set -e
ray get-auth-token --generate >/dev/null
ray start --head --block --node-ip-address=127.0.0.1 --num-cpus=2 --object-store-memory=200000000 --temp-dir="$1" \\
  --port="$2" --dashboard-port="$3" --dashboard-agent-listen-port="$4" >/dev/null 2>&1 &
trap "kill $!; wait" EXIT
address=http://127.0.0.1:$3
shift 4
for _ in $(seq 60); do ray job submit --address "$address" --no-wait -- true >/dev/null 2>&1 && break; sleep 1; done
ray job submit --address "$address" -- streamer "$@"
"""


def test_a_submitted_job_gives_the_same_export(job, expected, tmp_path):
    with ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
    # STREAMER_ISOLATE may name a command that takes the network away as well.
    isolate = shlex.split(os.environ.get("STREAMER_ISOLATE", ""))
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = [*isolate, "bash", "-c", SUBMIT, "-", *map(str, [home, *ports, *job, "--workspace", tmp_path])]
        environment = os.environ | loopback_environment(Path(home)) | {"PATH": path}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert exports(Workspace(tmp_path)) == expected


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "no such file"),
        ("", [], "no documents|usable"),
        ('{"id": 1}\n{"id": 2}\n', [], "line 1"),
        ('{"text": "Oslo"}\n', ["--batch-size", "0"], "batch_size"),
        ('{"text": "Oslo"}\n', ["--kb", "missing.jsonl"], "missing.jsonl"),
        ('{"text": "Oslo"}\n', ["--config", "in.jsonl"], "in.jsonl.*line 1"),
    ],
)
def test_unusable_input_exits_with_2_and_makes_no_workspace(tmp_path, content, flags, cause):
    if content is not None:
        (tmp_path / "in.jsonl").write_text(content)
    done = run("ingest", "in.jsonl", "--workspace", "ws", *flags, status=2, cwd=tmp_path)
    assert re.search(cause, done.stderr)
    assert (done.stdout, (tmp_path / "ws").exists()) == ("", False)


def test_posts_are_taken_beside_standard_input_and_sigterm_ends_it_cleanly(workspace, tmp_path):
    Workspace.open(tmp_path / "ws", settings={"batch_seconds": 0})
    command = [*STREAMER, "ingest", "-", "--workspace", tmp_path / "ws", "--engine", "local", "--port", "0"]
    with subprocess.Popen(
        command, text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    ) as driver:
        try:
            url = next(match[0] for line in driver.stderr if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
            print(json.dumps(doc("piped", "[Oslo] is cold.")), file=driver.stdin, flush=True)
            wait_for(lambda: batches(tmp_path / "ws") == 1)
            httpx.post(f"{url}/api/documents", json=doc("posted", "[Lima] is dry."), trust_env=False).raise_for_status()
            wait_for(lambda: batches(tmp_path / "ws") == 2)
        finally:
            driver.terminate()
        assert driver.wait(60) == 0
    assert [row["id"] for row in workspace.rows("documents")] == ["piped", "posted"]


def test_what_streamer_wrote_never_replaces_a_document(workspace, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    source = write_lines(inbox / "in.jsonl", stream(2))
    flags = "--workspace", tmp_path / "ws", "--engine", "local"
    assert "keep the parts apart" in run("ingest", inbox, *flags, "--parts", inbox / "parts", status=2).stderr
    run("ingest", source, *flags, "--parts", inbox / "parts")
    workspace.export("mentions", inbox / "mentions.csv")
    before = exports(workspace)
    assert workspace.ingest(inbox).set_aside == 6
    assert exports(workspace) == before
    assert "an exported mention" in next(workspace.rows("bad-records"))["reason"]


def test_export_status_and_forget(workspace, tmp_path):
    workspace.ingest(stream(3))
    flag = "--workspace", tmp_path / "ws"
    assert run("forget", "d1", *flag).stdout == "Forgot 1 document.\n"
    assert [json.loads(line)["id"] for line in run("export", "documents", *flag).stdout.splitlines()] == ["d0", "d2"]
    status = json.loads(run("status", "--json", *flag).stdout)
    assert (status["documents"], status["mentions"], status["forgotten"]) == (2, 6, 1)
    workspace.add_to_kb([{"id": "oslo", "title": "Oslo City"}, {"id": "a", "title": "Ay"}, {"id": "b", "title": "Bee"}])
    workspace.remove_from_kb("lima", "bergen", "b")
    assert f"background KB  {len(KB) - 1} entities\n" in run("status", *flag).stdout
    assert ".parquet" in run("export", "mentions", *flag, "--output", tmp_path / "out.xml", status=2).stderr
    assert "not a workspace" in run("status", "--workspace", tmp_path / "none", status=2).stderr


def test_the_summary_says_how_to_choose_another_tagger_when_this_one_finds_nothing(tmp_path):
    path = write_lines(tmp_path / "in.jsonl", [{"text": "The dose was doubled, and the fever fell overnight. " * 20}])
    assert "--tagger" in run("ingest", path, "--workspace", tmp_path / "ws", "--engine", "local").stdout


def test_a_stop_while_the_kb_is_being_read_is_clean(tmp_path, monkeypatch):
    monkeypatch.setattr(create, "open_workspace", Mock(side_effect=KeyboardInterrupt))
    words = ["ingest", str(write_lines(tmp_path / "in.jsonl", stream(1))), "--workspace", str(tmp_path / "ws")]
    done = CliRunner().invoke(app, words)
    assert (done.exit_code, done.stdout) == (0, "Stopped. The same command resumes.\n")


def test_one_process_can_start_a_private_ray_twice():
    twice = """
from actors.cluster import ray_session
for _ in range(2):
    with ray_session(None):
        import ray
        print(ray.get(ray.put("up")))
"""
    done = subprocess.run([sys.executable, "-c", twice], capture_output=True, text=True, timeout=300, check=False)
    assert done.stdout.split() == ["up", "up"], done.stderr
