from contextlib import closing

import pytest
from typer.testing import CliRunner

from jobs.cli import app
from streamer import InputError, StreamerError, Workspace
from streamer.corrections.kinds import Relink
from streamer.pipeline.engine import LocalEngine
from streamer.pipeline.loop import sole_ingestion
from streamer.records import Entity
from streamer.store.inbox import Inbox
from streamer.store.ledger import resolve
from streamer.workspace.client import Client, send
from streamer.workspace.commands import linkers
from streamer.workspace.commands.corrections import Correct
from streamer.workspace.commands.kb import ChangeKb
from streamer.workspace.writer import WorkspaceBusy, Writer
from tests.support import KB, doc, entities, exports, ids, write_lines

ZORVEX = {"id": "Z", "title": "Zorvex Labs", "description": "A maker of batteries for ferries."}


@pytest.fixture
def kb(workspace, tmp_path):
    def command(action, *arguments):
        paths = [str(write_lines(tmp_path / "change.jsonl", a)) if isinstance(a, list) else a for a in arguments]
        words = ["kb", action, *paths, "--workspace", str(tmp_path / "ws")]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    workspace.ingest([doc(f"d{at}", f"[Zorvex Labs|ORG] sold {at} batteries in [Oslo|LOC].") for at in range(3)])
    return command


def test_an_added_entity_takes_in_its_twin_and_later_mentions(workspace, kb):
    assert "3 mentions moved" in kb("add", [ZORVEX])
    workspace.ingest([doc("later", "[ZORVEX LABS|ORG] grew.")])
    assert [
        (row["entity_id"], row["first_entity_id"]) for row in workspace.rows("mentions") if row["type"] == "ORG"
    ] == [
        *[("Z", "new:1")] * 3,
        ("Z", "Z"),
    ]
    assert (entities(workspace)["new:1"]["status"], entities(workspace)["new:1"]["merged_into"]) == ("merged", "Z")
    folds = [(row["from"], row["to"], row["mention_ids"]) for row in workspace.rows("changes") if row["kind"] == "fold"]
    assert folds == [("new:1", "Z", [1, 3, 5])]


def test_a_removed_entitys_mentions_are_decided_again_and_return_with_it(workspace, kb):
    kb("remove", "oslo")
    workspace.ingest([doc("later", "[Oslo|LOC] and [Bergen|LOC] are cold.")])
    assert ids(workspace, "Oslo") == ["new:2"] * 4
    assert ids(workspace, "Bergen") == ["bergen"]
    assert entities(workspace)["oslo"]["status"] == "removed"
    kb("add", KB[:1])
    assert ids(workspace, "Oslo") == ["oslo"] * 4
    assert entities(workspace)["oslo"]["status"] == "confirmed"


def test_what_a_person_confirmed_returns_with_its_entity(workspace, kb):
    workspace.correct("confirm", mention_ids=[2])
    kb("remove", "oslo")
    assert "oslo" not in ids(workspace)
    kb("add", KB[:1])
    assert ids(workspace, "Oslo") == ["oslo"] * 3


def test_dropping_a_wrong_alias_frees_its_mentions(workspace, kb):
    union = next(entity for entity in KB if entity["id"] == "eu")
    kb("add", [union | {"aliases": ["Zorvex Labs"]}])
    assert ids(workspace) == ["eu", "oslo"] * 3
    kb("add", [union])
    assert ids(workspace) == ["new:2", "oslo"] * 3


def test_commands_take_effect_with_batches_in_flight(workspace, kb, monkeypatch):
    monkeypatch.setattr(LocalEngine, "depth", 3)
    commit = LocalEngine.commit
    commands = {
        "live1": ChangeKb(entities=[Entity(**ZORVEX)], removed=[]),
        "live2": Correct(correction=Relink(mention_ids=[2], alike=True, target="bergen")),
    }

    def interrupted(engine, work):
        if command := commands.pop(work.batch.documents[0].id, None):
            with closing(Inbox.open(workspace._folder)) as inbox:
                inbox.send(command.kind, command.model_dump_json(), "test")
        return commit(engine, work)

    monkeypatch.setattr(LocalEngine, "commit", interrupted)
    workspace.ingest([doc(f"live{at}", "[Zorvex Labs|ORG] sold batteries in [Oslo|LOC].") for at in range(4)])
    first = [row["first_entity_id"] for row in workspace.rows("mentions")][6:]
    assert first == ["new:1", "oslo", "new:1", "oslo", "Z", "oslo", "Z", "bergen"]
    assert ids(workspace) == ["Z", "bergen"] * 7


def test_a_bad_change_or_a_damaged_kb_is_refused_with_its_cause(workspace, kb):
    with pytest.raises(InputError, match="new:9, which this workspace has never issued"):
        kb("add", [ZORVEX | {"replaces": ["new:9"]}])
    workspace._folder.kb.write_bytes(workspace._folder.kb.read_bytes()[:500])
    with pytest.raises(StreamerError, match=r"kb\.arrow is damaged"):
        kb("sync", KB)


def test_removing_an_unknown_id_removes_nothing(workspace, kb):
    with pytest.raises(InputError, match="olso"):
        kb("remove", "oslo", "olso")
    assert ids(workspace, "Oslo") == ["oslo"] * 3


def test_a_new_release_adds_retires_and_removes(workspace, kb, tmp_path):
    release = [KB[0] | {"id": "Q585", "replaces": ["oslo"]}, *KB[2:], ZORVEX]
    before = exports(workspace)
    said = kb("sync", release, "--dry-run")
    assert all(
        part in said for part in ("to add: Q585, Z", "to replace: oslo", "to remove: bergen", "6 mentions would")
    )
    assert exports(workspace) == before

    kb("sync", release)
    Workspace.open(tmp_path / "ws", kb=tmp_path / "change.jsonl").ingest([doc("later", "[Oslo|LOC], [Bergen|LOC].")])
    assert ids(workspace) == ["Z", "Q585"] * 3 + ["Q585", "new:2"]
    assert "0 mentions moved" in kb("sync", release)

    kb("sync", [KB[0] | {"replaces": ["Q585"]}, *KB[1:]])
    with workspace._folder.connect() as database:
        assert resolve(database, "Q585") == resolve(database, "oslo") == "oslo"
    assert ids(workspace, "Oslo") == ["oslo"] * 4
    assert ids(workspace, "Bergen") == ["bergen"]
    assert ids(workspace, "Zorvex Labs") == ["new:3"] * 3


def test_a_release_retires_again_an_id_that_was_added_back(workspace):
    release = [KB[0] | {"id": "Q585", "replaces": ["oslo"]}, *KB[1:]]
    workspace.sync_kb(release)
    workspace.add_to_kb([{"id": "oslo", "title": "Tigerstaden"}])
    workspace.ingest([doc("d", "[Tigerstaden|LOC] is cold.")])
    synced = workspace.sync_kb(release)
    assert (synced["replaced"], synced["updated"]) == (["oslo"], [])
    assert (ids(workspace), entities(workspace)["oslo"]["merged_into"]) == (["Q585"], "Q585")


def test_a_name_that_the_tagger_doubted_is_linked_once_the_kb_has_it(workspace, kb, tmp_path):
    Workspace.open(tmp_path / "ws", settings={"min_tagger_score": 1})
    workspace.ingest([{"id": "raw", "text": "Quilbran Foods opened a depot, and Tavmox Bank paid."}])
    assert ids(workspace)[6:] == [None, None]
    kb("add", [{"id": "Q", "title": "Quilbran Foods"}])
    assert ids(workspace)[6:] == ["Q", None]
    assert send(workspace._folder, linkers.Relink())["moved"] == 0


def test_a_sender_stays_the_writer_until_an_ingestion_wants_the_workspace(workspace):
    folder, command = workspace._folder, ChangeKb(entities=[], removed=[])
    with closing(Client(folder)) as client:
        client.send(command)
        with pytest.raises(WorkspaceBusy):
            Writer.open(folder, wait=0)
        with sole_ingestion(folder):
            client.send(command)
            Writer.open(folder, wait=0).close()


def test_an_entity_that_a_person_merged_stays_whole(workspace, kb):
    workspace.ingest([doc("other", "[Quilbran|ORG] grew.")])
    workspace.correct("merge", source="new:2", target="new:1")
    assert "streamer correct merge new:1 Z " in kb("add", [ZORVEX])
    send(workspace._folder, linkers.Relink())
    assert ids(workspace, "Zorvex Labs") + ids(workspace, "Quilbran") == ["new:1"] * 4


def test_adding_the_same_entities_again_changes_nothing(workspace):
    workspace.add_to_kb([ZORVEX])
    seq = workspace.status()["seq"]
    assert workspace.add_to_kb([ZORVEX])["moved"] == 0
    assert workspace.status()["seq"] == seq
