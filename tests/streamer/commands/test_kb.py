import pytest
from typer.testing import CliRunner

from jobs.cli import app
from streamer import InputError, Workspace
from streamer.store.ledger import resolve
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
