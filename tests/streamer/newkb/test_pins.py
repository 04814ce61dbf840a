from streamer.store.ledger import Author, Ledger
from tests.support import doc, ids


def test_a_persons_decision_stays_on_its_span_when_the_document_is_edited(workspace):
    tail = "[Lima] is the name of our ship. Later we reached the city of [Lima]."
    workspace.ingest([doc("a", tail)])
    with workspace._folder.connect(write=True) as database:
        Ledger(database).move([1], None, "reject", Author("curator"))
        database.execute("UPDATE mentions SET pinned = 1 WHERE id = 1")
    workspace.ingest([doc("a", f"We flew home from [Lima] in May. {tail}")])
    assert ids(workspace) == ["lima", None, "lima"]
    workspace.ingest([doc("a", "Later we reached the city of [Lima].")])
    assert ids(workspace) == ["lima"]
