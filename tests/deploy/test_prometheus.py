import json
import math
import shutil
import subprocess
from urllib.request import Request, urlopen

import pytest

from benchmarks.watching import DEPLOY, watched
from streamer import Workspace
from tests.support import ROOT, stream, wait_for, write_lines

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_configuration_is_valid_and_each_alert_fires_when_it_should():
    promtool("check", "config", DEPLOY / "prometheus.yml")
    promtool("test", "rules", ROOT / "tests" / "deploy" / "alerts_test.yml")


def test_a_running_job_is_scraped_and_every_panel_has_data(tmp_path, kb_file):
    workspace = Workspace.open(tmp_path / "ws", kb=kb_file, settings={"batch_size": 4, "batch_seconds": 0})
    documents, feed = stream(41, companies=10), write_lines(tmp_path / "feed.jsonl", stream(4, companies=10))
    stored = 'streamer_documents_total{outcome="stored"}'
    with watched(tmp_path, tmp_path / "ws", feed, speed=15) as watch:
        wait_for(lambda: watch.value(stored) == 4, 600)  # a rate needs a sample from before the rest
        with feed.open("a") as file:
            file.writelines([*(json.dumps(each) + "\n" for each in documents[4:-1]), "not json\n"])
        posted = json.dumps(documents[-1:]).encode()
        urlopen(Request(f"http://{watch.job}/api/documents", posted, {"Content-Type": "application/json"})).close()
        wait_for(lambda: watch.value("streamer_commit_delay_seconds_count") == 42)

        status = workspace.status()
        assert watch.value(stored) == status["documents"] == 41
        assert watch.value('streamer_documents_total{outcome="set_aside"}') == 1
        assert watch.value("sum(streamer_mentions_total)") == watch.value("sum(streamer_gold_mentions_total)") == 123
        assert watch.value('streamer_gold_right_mentions_total{expected="kb"}') == 41
        wait_for(lambda: watch.value("sum(streamer_newkb_entities)") == status["new_entities"])
        assert (
            0 < watch.value("streamer_provisional_links_total") < watch.value('streamer_mentions_total{decision="new"}')
        )
        wait_for(lambda: watch.value("streamer_backlog_records") == 0)
        with urlopen(f"http://{watch.job}/metrics") as answer:
            promtool("check", "metrics", input=answer.read().decode())

        panels = json.loads((DEPLOY / "grafana.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
        assert len(queries) > 20
        for query in queries:
            found = watch.query(query.replace("$__rate_interval", "15m").replace("$instance", ".*"))
            unknown_size = "streamer_task_size" in query  # a followed file has no end
            assert any(unknown_size or math.isfinite(float(series["value"][1])) for series in found), query
