import pytest

from streamer import InputError, StreamerError, sending
from streamer.resources import Resources
from tests.support import doc, entities, ids, stream, write_lines

SECRET = doc(
    "case-17", "[Wenzelgrat Xylander|PER] confided in [Nordhavn Cargo|ORG] about qwertzuiop. " * 40, note="asdfghjkl"
)
TRACES = [b"wenzelgrat", b"xylander", b"qwertzuiop", b"asdfghjkl", b"case-17"]


def traces(folder, needles=TRACES):
    contents = [path.read_bytes().lower() for path in folder.rglob("*") if path.is_file()]
    return [needle for needle in needles if any(needle.lower() in content for content in contents)]


def test_no_file_holds_a_forgotten_document_and_a_replay_does_not_bring_it_back(workspace, tmp_path):
    broken = SECRET | {"mentions": [{"start": -1, "end": 2}]}
    earlier = SECRET | {"text": SECRET["text"] + " An earlier version."}
    nameless = {name: value for name, value in broken.items() if name != "id"}
    workspace.ingest([earlier, nameless])
    records = [*stream(10), earlier, broken, SECRET, doc("other", "[Nordhavn Cargo|ORG] grew."), *stream(30)[10:]]
    workspace.ingest(write_lines(tmp_path / "in.jsonl", records))
    with workspace._folder.connect() as database:  # an open connection keeps the log file alive
        vector = Resources(workspace._folder, database).embedder.embed(["Wenzelgrat Xylander"]).tobytes()[:100]
        assert traces(tmp_path / "ws", [*TRACES, vector]) == [*TRACES, vector]
        person, firm = ids(workspace, "Wenzelgrat Xylander")[0], ids(workspace, "Nordhavn Cargo")[0]

        workspace.forget("case-17")
        assert traces(tmp_path / "ws", [*TRACES, vector]) == []
    assert (entities(workspace)[person]["status"], entities(workspace)[person]["title"]) == ("removed", "")
    assert (entities(workspace)[firm]["title"], entities(workspace)[firm]["mentions"]) == ("Nordhavn Cargo", 1)

    assert workspace.ingest(records).documents == 0
    assert traces(tmp_path / "ws") == []


def test_forgetting_spares_the_titles_of_other_entities_and_shows_in_an_export_since(workspace):
    names = ["Countess Lovelace|PER", "Quilbran Foods|ORG", "Voltara|ORG"]
    workspace.ingest([doc("kept", f"[{names[0]}] wrote."), doc("gone", f"[{names[1]}] met [{names[2]}] in Canada.")])
    workspace.correct("rename", entity="new:1", title="Ada")
    workspace.correct("merge", source="new:2", target="new:3")
    copy, seq = entities(workspace), workspace.status()["seq"]
    workspace.forget("gone")
    assert copy | {row["id"]: row for row in workspace.rows("entities", since=seq)} == entities(workspace)
    assert [row["title"] for row in workspace.rows("entities")] == ["Ada", "", ""]


def test_an_unknown_id_is_an_error_but_the_others_are_forgotten(workspace):
    workspace.ingest([SECRET])
    with pytest.raises(InputError, match="no document 'case-71'; the others are forgotten"):
        workspace.forget("case-71", "case-17")
    workspace.forget("case-17")
    assert workspace.status()["documents"] == 0


def test_a_reader_in_the_way_is_reported_and_a_second_try_finishes(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "_READER_SECONDS", 0)
    workspace.ingest([SECRET])
    reader = workspace.rows("mentions")
    next(reader)
    with pytest.raises(StreamerError, match="a reader"):
        workspace.forget("case-17")
    reader.close()
    workspace.forget("case-17")
    assert traces(tmp_path / "ws") == []


def test_an_unknown_id_alone_costs_no_checkpoint(workspace):
    workspace._folder.checkpoints.mkdir()
    with pytest.raises(InputError, match="no document 'typo'"):
        workspace.forget("typo")
    assert workspace._folder.checkpoints.exists()
