from streamer import Workspace
from streamer.newkb import chains, index, profiles
from tests.support import doc, entities, exports, ids, stream


def test_a_large_new_kb_is_searched_by_lists_and_a_restart_changes_nothing(tmp_path, kb_file, monkeypatch):
    monkeypatch.setattr(index, "EXACT_UP_TO", 30)
    monkeypatch.setattr(index, "_READ_TOGETHER", 7)
    monkeypatch.setattr(chains, "_KEPT", 7)
    monkeypatch.setattr(profiles, "_PROFILES_KEPT", 7)
    documents = stream(160, companies=300)
    unbroken, restarted = (Workspace.open(tmp_path / name, kb=kb_file, settings={"batch_size": 8}) for name in "ab")
    unbroken.ingest(documents)
    for start in range(0, len(documents), 40):
        restarted.ingest(documents[start : start + 40])
    assert exports(restarted) == exports(unbroken)
    with unbroken._folder.connect() as database:
        assert database.column("SELECT number FROM centroids") == [2]
    names = {row["text"] for row in unbroken.rows("mentions") if row["source"] == "new"}
    assert all(len(set(ids(unbroken, name))) == 1 for name in sorted(names)[:30])


def test_a_removal_and_a_restart_leave_the_other_entities_under_their_own_ids(workspace):
    names = ["Zorvex Labs", "Quilbran Foods", "Tavmox Bank"]
    workspace.ingest([doc(name, f"[{name}|ORG] grew.") for name in names])
    workspace.forget(names[1])
    Workspace(workspace._folder.path).ingest([doc(f"again {name}", f"[{name}|ORG] shrank.") for name in names])
    assert ids(workspace) == ["new:1", "new:3", "new:1", "new:4", "new:3"]


def test_an_id_outlives_a_restart_and_still_resolves_once_merged_away(workspace):
    workspace.ingest([doc("first", "[Zorvex Labs|ORG] grew."), *(doc(f"d{at}", "[Oslo] is cold.") for at in range(7))])
    restarted = Workspace(workspace._folder.path)
    restarted.ingest([doc("ninth", "[Zorvex Labs|ORG] bought [Tavmox Bank|ORG].")])
    assert ids(restarted, "Zorvex Labs") == ["new:1"] * 2
    restarted.correct("merge", source="new:1", target="new:2")
    assert entities(restarted)["new:1"]["merged_into"] == "new:2"
