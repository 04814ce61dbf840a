import shutil
from contextlib import closing

import numpy as np
import pytest

from streamer import InputError, Workspace
from streamer.answers.kb_lookup import KbLookup
from streamer.pipeline.engine import LocalEngine
from streamer.progress import silent
from streamer.records import Entity
from streamer.store.inbox import Inbox
from streamer.store.kb_changes import count_kb_changes
from streamer.store.versions import Setup
from streamer.workspace import kb_changing, kb_reindexing
from streamer.workspace.commands.kb import ChangeKb
from streamer.workspace.loader import Loader
from tests.support import KB, doc, exports, ids

ZORVEX = {"id": "Z", "title": "Zorvex Labs", "description": "A maker of batteries for ferries."}
RELEASE = [KB[0] | {"id": "Q585", "replaces": ["oslo"]}, *KB[2:], ZORVEX]
TEXT = "[Zorvex Lab Inc|ORG] sold {} batteries in [Oslo|LOC] and [Bergen|LOC] to [Quilbran Foods|ORG]."


@pytest.fixture(autouse=True)
def every_change_is_large(monkeypatch):
    monkeypatch.setattr(kb_reindexing, "_LEAST_CHANGES", 1)


@pytest.fixture
def loader(workspace):
    with workspace._folder.connect() as database:
        yield Loader(workspace._folder, database)


@pytest.mark.parametrize("encoding", ["ahead", "on-demand"])
def test_a_large_sync_empties_the_overlay_and_moves_the_mentions(tmp_path, kb_file, encoding):
    workspace = Workspace.open(tmp_path / "ws", kb=kb_file, settings={"kb_encoding": encoding, "detectors": "kb"})
    workspace.ingest([doc(f"d{at}", TEXT.format(at)) for at in range(2)])
    before = exports(workspace)
    assert workspace.sync_kb(RELEASE, dry_run=True)["moved"] == 6
    assert exports(workspace) == before
    assert workspace.sync_kb(RELEASE)["moved"] == 6
    workspace.ingest([{"id": "raw", "text": "Zorvex Labs left Bergen for Oslo."}])
    assert ids(workspace) == ["Z", "Q585", "new:3", "new:2"] * 2 + ["Z", "Q585"]
    with workspace._folder.connect() as database:
        assert count_kb_changes(database) == 0
        assert sorted(Loader(workspace._folder, database).snapshot.table.ids()) == sorted(e["id"] for e in RELEASE)
        lookup = KbLookup(workspace._folder, database)
        assert (lookup.find("Z").title, lookup.find("bergen")) == ("Zorvex Labs", None)
    again = workspace.sync_kb(RELEASE)
    assert not any(again.values())


def test_a_removal_of_an_unknown_id_is_refused_before_any_indexing(workspace, monkeypatch):
    workspace.remove_from_kb("lima")
    monkeypatch.setattr(kb_reindexing, "changed_kb", lambda *_: pytest.fail("it was indexed"))
    for unknown in ("osloo", "lima"):
        with pytest.raises(InputError, match=f"nothing was removed: {unknown}"):
            workspace.remove_from_kb("bergen", unknown)


def test_the_snapshot_keeps_the_old_vectors_and_is_made_alike_from_an_empty_cache(workspace, loader):
    old = loader.snapshot
    workspace.sync_kb(RELEASE)
    workspace.add_to_kb([ZORVEX | {"aliases": ["ZVX Batteries"]}])
    new, folder = loader.snapshot, loader.snapshot_folder()
    assert all(new.find(kept["id"]).stored_vectors == old.find(kept["id"]).stored_vectors for kept in KB[2:])
    assert new.table.ids_at(new.by_name_vector(loader.embedder.embed(["zvx battery"]), 1)[0]) == ["Z"]

    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    for lost in (folder, loader.kb.table.parent):
        shutil.rmtree(lost)
    assert Loader(workspace._folder, loader._db).snapshot_folder() == folder
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == files


def test_retired_ids_resolve_through_later_snapshots_and_overlays(workspace, loader, monkeypatch):
    def current(entity_id):
        entry = loader.overlay(Setup.read(loader._db)).find(entity_id)
        return entry and entry.entity.id

    first = Workspace.open(workspace._folder.path.with_name("heir"), kb=RELEASE)
    first.add_to_kb([KB[0] | {"id": "Q585"}])
    with first._folder.connect() as database:
        assert Loader(first._folder, database).overlay(Setup.read(database)).find("oslo").entity.id == "Q585"

    workspace.sync_kb(RELEASE)
    assert (current("oslo"), current("bergen")) == ("Q585", None)
    workspace.add_to_kb(KB[:1])
    assert (current("oslo"), current("Q585")) == ("oslo", "Q585")
    monkeypatch.setattr(kb_reindexing, "_LEAST_CHANGES", 100)
    workspace.remove_from_kb("Z")
    workspace.add_to_kb(KB[1:2])
    assert (current("Z"), current("bergen"), count_kb_changes(loader._db)) == (None, "bergen", 2)


def test_batches_that_were_encoded_ahead_are_encoded_again(workspace, monkeypatch):
    command = ChangeKb(entities=[Entity(**ZORVEX)], removed=[])
    command.indexed = kb_reindexing.index_if_large(workspace._folder, command, silent)
    commit, waiting = LocalEngine.commit, [command]

    def send_meanwhile(engine, state):
        while waiting:
            with closing(Inbox.open(workspace._folder)) as inbox:
                inbox.send(command.kind, waiting.pop().model_dump_json(), "test")
        return commit(engine, state)

    monkeypatch.setattr(LocalEngine, "depth", 3)
    monkeypatch.setattr(LocalEngine, "commit", send_meanwhile)
    workspace.ingest([doc(f"d{at}", "[Zorvex Labs|ORG] sold batteries.") for at in range(3)])
    assert [row["first_entity_id"] for row in workspace.rows("mentions")] == ["new:1", "Z", "Z"]
    assert ids(workspace) == ["Z"] * 3


def test_a_change_that_comes_during_the_indexing_is_not_lost(workspace, loader, monkeypatch):
    waiting = ["bergen"]

    def overtaken(*arguments):
        indexed = kb_reindexing.index_if_large(*arguments)
        while waiting:
            workspace.remove_from_kb(waiting.pop())
        return indexed

    monkeypatch.setattr(kb_changing, "index_if_large", overtaken)
    workspace.add_to_kb([ZORVEX])
    assert np.array_equal(loader.snapshot.table.rows_of(["Z", "bergen"]) >= 0, [True, False])


def test_a_workspace_without_a_kb_can_be_synced_to_one_and_emptied_again(tmp_path):
    workspace = Workspace.open(tmp_path / "ws")
    assert workspace.sync_kb([ZORVEX])["added"] == ["Z"]
    workspace.ingest([doc("d", "[Zorvex Labs|ORG] grew.")])
    assert ids(workspace) == ["Z"]
    workspace.remove_from_kb("Z")
    assert ids(workspace) == ["new:1"]
