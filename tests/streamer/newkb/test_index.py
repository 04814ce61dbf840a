from streamer import Workspace
from streamer.kb import lists
from streamer.newkb import index
from tests.support import exports, ids, stream


def test_a_large_new_kb_is_searched_by_lists_and_a_restart_changes_nothing(tmp_path, kb_file, monkeypatch):
    monkeypatch.setattr(index, "EXACT_UP_TO", 30)
    monkeypatch.setattr(index, "_PROFILES_KEPT", 7)
    monkeypatch.setattr(lists, "PROBED_VECTORS", 10)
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
