"""Exactly once and repeatable, with a crash at each point of a batch's way."""

from contextlib import closing, suppress

import pytest

from streamer import StreamerError, Workspace
from streamer.errors import StaleRevision
from streamer.linking import link
from streamer.pipeline.engine import LocalEngine
from streamer.pipeline.loop import BatchLoop, sole_ingestion
from streamer.progress import silent
from streamer.readers import parse_document
from streamer.records import Entity
from streamer.settings import Settings
from streamer.sources.finite import RecordSource
from streamer.store import intake
from streamer.store.inbox import Inbox
from streamer.workspace.commands.configure import Configure
from streamer.workspace.commands.kb import ChangeKb
from streamer.workspace.writer import Writer
from tests.support import doc, exports, ids, stream, write_lines

RECORDS = [*stream(20), {"id": "bad"}, doc("d2", "Now [Lima] alone."), *stream(30)[20:], stream(3)[2]]


class Crash(BaseException):
    pass


def opened(path, kb_file):
    return Workspace.open(path, kb=kb_file, settings={"batch_size": 4})


def loop(workspace, engine, records):
    source = RecordSource([parse_document(record, "test", 1) for record in records], detect=False)
    with workspace._folder.connect() as database, closing(engine):
        return [report for _, report in BatchLoop(engine, workspace._folder, database, silent).run(source)]


@pytest.mark.parametrize(
    ("owner", "step", "finished"),
    [(Writer, "decide", True), (intake, "save_position", True), (Writer, "commit", False), (Writer, "commit", True)],
)
def test_a_crash_in_every_other_batch_changes_nothing(tmp_path, kb_file, monkeypatch, owner, step, finished):
    path = write_lines(tmp_path / "in.jsonl", RECORDS)
    unbroken, broken = opened(tmp_path / "a", kb_file), opened(tmp_path / "b", kb_file)
    unbroken.ingest(path)
    real, calls = getattr(owner, step), []

    def crashing(*arguments, **options):
        calls.append(step)
        if len(calls) % 2:
            return real(*arguments, **options)
        if finished:
            real(*arguments, **options)
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, crashing)
        while broken.status()["batches"] < unbroken.status()["batches"]:
            with suppress(Crash):
                broken.ingest(path)
    assert len(calls) >= 8
    assert broken.ingest(path).documents == 0
    assert exports(broken) == exports(unbroken)
    assert len(list(broken.rows("bad-records"))) == 1


def test_running_ahead_changes_nothing(tmp_path, kb_file):
    results = []
    for depth in (1, 9):
        workspace = opened(tmp_path / str(depth), kb_file)
        engine = LocalEngine(workspace._folder)
        workspace.ingest(stream(3))
        engine.depth = depth
        loop(workspace, engine, RECORDS)
        results.append(exports(workspace))
    assert results[0] == results[1]
    assert stream(3)[2]["text"] in [row["text"] for row in results[1]["documents"]]


def test_a_repeated_commit_is_harmless_and_a_stale_one_is_refused(workspace):
    committed = []

    class Retrying(LocalEngine):
        def commit(self, work):
            decided = self._writer.decide(work)
            report = self._writer.commit(decided)
            assert self._writer.commit(decided) == super().commit(work) == report
            for earlier in committed:
                with pytest.raises(StaleRevision):
                    self._writer.commit(earlier)
            committed.append(decided)
            return report

    loop(workspace, Retrying(workspace._folder), stream(3))
    assert len(ids(workspace)) == 9


def test_work_done_ahead_under_other_settings_is_done_again(workspace):
    class Reconfiguring(LocalEngine):
        depth = 3

        def commit(self, work):
            with closing(Inbox.open(workspace._folder)) as inbox:
                inbox.send("configure", Configure(settings=Settings(coreference=False)).model_dump_json(), "test")
            return super().commit(work)

    marked = "[Ingrid Halvorsen|PER] spoke, and [Halvorsen|PER] left."
    loop(workspace, Reconfiguring(workspace._folder), [doc("a", marked), doc("b", marked)])
    assert [row["name"] for row in workspace.rows("decisions")] == ["Ingrid Halvorsen"] * 3 + ["Halvorsen"]


def test_the_writer_ranks_only_what_the_encoders_ranked_before_the_kb_changed(workspace, monkeypatch):
    ranked_late, rank = [], link.rank
    monkeypatch.setattr(
        link, "rank", lambda own, linker: ranked_late.extend(a.doc_id for a in own) or rank(own, linker)
    )
    change = ChangeKb(entities=[Entity(id="skarven", title="Skarven")], removed=["lima"])

    class Changing(LocalEngine):
        depth = 2

        def commit(self, work):
            if work.batch.documents[0].id == "0":
                with closing(Inbox.open(workspace._folder)) as inbox:
                    inbox.send(change.kind, change.model_dump_json(), "test")
            return super().commit(work)

    workspace = Workspace.open(workspace._folder.path, settings={"batch_size": 1})
    texts = ["[Oslo|LOC] is cold.", *["[Skarven|LOC] is far from [Lima|LOC]."] * 2]
    loop(workspace, Changing(workspace._folder), [doc(str(number), text) for number, text in enumerate(texts)])
    assert [row["entity_id"] for row in workspace.rows("mentions")] == ["oslo", *["skarven", "new:1"] * 2]
    assert ranked_late == ["1"]


def test_a_second_ingestion_is_refused(workspace):
    with sole_ingestion(workspace._folder):
        assert workspace.status()["ingesting"]
        with pytest.raises(StreamerError, match="another ingestion"):
            workspace.ingest(stream(1))
    assert not workspace.status()["ingesting"]
