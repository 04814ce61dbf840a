import json

import pytest

from streamer import Conflict, InputError, Workspace
from streamer.corrections.candidates import are_apart
from streamer.corrections.labels import labelled_documents
from tests.streamer.workspace.commands.test_forget import traces
from tests.support import doc, entities, ids, run, stream, write_lines

FIRM = doc("firm", "[Zorvex Labs|ORG] opened a depot in [Oslo|LOC].")
BRAND = doc("brand", "Batteries from [Voltara|ORG] power the ferries.")
NICKNAME = doc("nickname", "It rained all week in [Tigerstaden|LOC].")
PLANET = doc("planet", "[Mercury|LOC] is the planet closest to the Sun, and the smallest.")
ELSEWHERE = "The quarterly tax report, filed late by an accountant, mentions [{}] on page nine."


def one(workspace, text):
    (entity_id,) = set(ids(workspace, text))
    return entity_id


def mention(workspace, doc_id, at=0):
    return [row["mention_id"] for row in workspace.rows("mentions") if row["doc_id"] == doc_id][at]


def next_batch(workspace, marked):
    """The entity that a name gets in a text which has nothing in common with the earlier ones."""
    workspace.ingest([doc(f"later-{workspace.status()['documents']}", ELSEWHERE.format(marked))])
    return ids(workspace)[-1]


def test_a_merge_is_logged_teaches_and_is_undone_with_what_it_taught(workspace):
    workspace.ingest([FIRM, BRAND])
    firm, brand = one(workspace, "Zorvex Labs"), one(workspace, "Voltara")
    done = workspace.correct("merge", source=brand, target=firm, by="night shift")
    change = list(workspace.rows("changes"))[-1]
    assert (change["kind"], change["by"], change["from"], change["to"]) == ("merge", "night shift", brand, firm)
    assert change["time"] == done["time"]
    assert entities(workspace)[brand]["merged_into"] == firm
    assert next_batch(workspace, "Voltara|ORG") == firm

    workspace.correct("undo", correction=done["id"])
    assert ids(workspace, "Voltara") == [brand, brand]
    assert (entities(workspace)[brand]["title"], entities(workspace)[brand]["merged_into"]) == ("Voltara", None)
    assert next_batch(workspace, "Voltara|ORG") == brand


def test_a_fold_teaches_a_name_that_is_nothing_like_the_entitys(workspace):
    workspace.ingest([NICKNAME])
    assert workspace.correct("merge", source=one(workspace, "Tigerstaden"), target="oslo")["kind"] == "fold"
    assert next_batch(workspace, "TIGERSTADEN|LOC") == "oslo"


def test_a_relink_overrules_an_exact_match_but_spares_its_namesake(workspace):
    workspace.ingest([doc("ship", "The ferry [Mercury] left the quay an hour late.")])
    workspace.correct("relink", mention_ids=[1], target="mercury-planet")
    ferry = workspace.correct("relink", mention_ids=[1], target="new:")["target"]
    workspace.correct("separate", source=ferry, target="lima")  # a later "no" must not displace the first
    assert next_batch(workspace, "Mercury") == ferry
    workspace.ingest([PLANET, doc("again", "Passengers boarded the ferry [Mercury] at the quay.")])
    assert ids(workspace)[-2:] == ["mercury-planet", ferry]


def test_mentions_that_a_person_left_in_place_keep_their_meaning(workspace):
    city = "[Lima] is the capital of Peru, and its largest city."
    workspace.ingest([doc("city", city), doc("ship", "The cargo ship [Lima] sailed with a crew of nine.")])
    assert ids(workspace) == ["lima", "lima"]
    done = workspace.correct("relink", mention_ids=[2], target="new:")
    assert done["left"] == 1
    later = ["The crew of the ship [Lima] unloaded its cargo.", "The government of Peru met in the capital, [Lima]."]
    workspace.ingest([doc(f"later-{at}", text) for at, text in enumerate(later)])
    assert ids(workspace)[2:] == [done["target"], "lima"]


def test_a_rejected_name_stays_rejected_until_that_is_undone(workspace):
    workspace.ingest([doc("a", "[Kind Regards|PER], the harbour office")])
    junk = one(workspace, "Kind Regards")
    done = workspace.correct("reject", entity=junk)
    assert entities(workspace)[junk]["status"] == "rejected"
    assert next_batch(workspace, "Kind regards|ORG") is None
    workspace.correct("undo", correction=done["id"])
    assert ids(workspace) == [junk, junk]


def test_the_larger_part_of_a_split_keeps_the_id_and_neither_name_strays_again(workspace):
    names = ["Zorvex Labs", "Zorvex Labs", "Zorvex Labs Ltd"]
    workspace.ingest([doc(f"d{at}", f"[{name}|ORG] opened depot {at}.") for at, name in enumerate(names)])
    (whole,) = set(ids(workspace))
    done = workspace.correct("split", entity=whole, spellings=["Zorvex Labs"])
    part = done["target"]
    assert ids(workspace) == [whole, whole, part]
    assert [next_batch(workspace, f"{name}|ORG") for name in names[1:]] == [whole, part]
    workspace.correct("undo", correction=done["id"])
    assert set(ids(workspace)) == {whole}
    assert entities(workspace)[part]["merged_into"] == whole


def test_a_decision_holds_against_a_kb_change_and_can_be_undone_in_a_documents_next_version(workspace, tmp_path):
    workspace.ingest([FIRM])
    firm = one(workspace, "Zorvex Labs")
    done = workspace.correct("relink", mention_ids=[mention(workspace, "firm", 1)], target="bergen")
    workspace.correct("confirm", entity=firm)
    more = write_lines(tmp_path / "more.jsonl", [{"id": "z", "title": "Zorvex Labs"}])
    assert "streamer retag --all" in run("kb", "add", more, "-w", tmp_path / "ws").stderr
    workspace.ingest([doc("firm", "Update: [Zorvex Labs|ORG] opened a depot in [Oslo|LOC].")])
    assert ids(workspace) == [firm, "bergen"]
    assert entities(workspace)[firm]["status"] == "confirmed"
    workspace.correct("undo", correction=done["id"])
    assert ids(workspace) == [firm, "oslo"]


def test_a_no_is_no_label_and_bars_only_that_pair(workspace, tmp_path):
    workspace.ingest([FIRM, BRAND])
    firm, brand = one(workspace, "Zorvex Labs"), one(workspace, "Voltara")
    workspace.correct("separate", source=firm, target=brand)
    with workspace._folder.connect() as database:
        assert labelled_documents(database) == []
    added = [{"id": "z", "title": "Zorvex Labs", "aliases": ["Voltara"]}]
    run("kb", "add", write_lines(tmp_path / "more.jsonl", added), "-w", tmp_path / "ws")
    assert ids(workspace) == ["z", "oslo", brand]


def test_moving_one_mention_does_not_say_that_two_entities_differ(workspace):
    workspace.ingest([FIRM, BRAND, doc("again", "[Zorvex Labs|ORG] grew, and [Zorvex Labs|ORG] hired.")])
    firm, brand = one(workspace, "Zorvex Labs"), one(workspace, "Voltara")
    workspace.correct("relink", mention_ids=[mention(workspace, "again")], target=brand)
    own = workspace.correct("relink", mention_ids=[mention(workspace, "again", 1)], target="new:")["target"]
    with workspace._folder.connect() as database:
        assert (are_apart(database, firm, brand), are_apart(database, firm, own)) == (False, True)


@pytest.mark.parametrize(
    ("what", "status"), [({"mention_ids": [1]}, "provisional"), ({"entity": "new:1"}, "confirmed")]
)
def test_an_import_confirms_what_was_confirmed(workspace, kb_file, tmp_path, what, status):
    other = Workspace.open(tmp_path / "other", kb=kb_file)
    for each in (workspace, other):
        each.ingest([FIRM])
    workspace.correct("confirm", **what)
    workspace.export_corrections(tmp_path / "out.jsonl")
    other.import_corrections(tmp_path / "out.jsonl")
    assert [entities(each)["new:1"]["status"] for each in (workspace, other)] == [status] * 2


def test_two_curators_get_a_conflict_and_new_mentions_are_none(workspace):
    workspace.ingest([FIRM, BRAND])
    firm, seen = one(workspace, "Zorvex Labs"), workspace.status()["seq"]
    next_batch(workspace, "Zorvex Labs|ORG")
    first = workspace.correct("rename", entity=firm, title="Zorvex", by="first", seen=seen)
    with pytest.raises(Conflict, match="rename by first"):
        workspace.correct("rename", entity=firm, title="ZL", by="second", seen=seen)
    second = workspace.correct("rename", entity=firm, title="ZL", by="second", seen=first["seq"])
    with pytest.raises(Conflict, match=f"correction {second['id']} has built on"):
        workspace.correct("undo", correction=first["id"])
    for done, title in ((second, "Zorvex"), (first, "Zorvex Labs")):
        workspace.correct("undo", correction=done["id"])
        assert entities(workspace)[firm]["title"] == title


def test_a_correction_that_cannot_be_made_says_why_and_changes_nothing(workspace):
    workspace.ingest([FIRM])
    before = workspace.status()["seq"]
    for kind, fields, cause in [
        ("merge", {"source": "oslo", "target": "new:1"}, "merge new:1 into it"),
        ("merge", {"source": "new:1", "target": "new:1"}, "into itself"),
        ("merge", {"source": "new:1", "target": "atlantis"}, "no entity 'atlantis'"),
        ("merge", {"source": "new:1"}, "target: Field required"),
        ("split", {"entity": "new:1", "mention_ids": [1]}, "all the mentions"),
        ("split", {"entity": "new:1", "mention_ids": [2]}, "not a mention of new:1"),
        ("relink", {"mention_ids": [1, 99], "target": "new:"}, "no mention 99"),
        ("relink", {"mention_ids": [2**70], "target": "new:"}, "less than or equal"),
        ("reject", {}, "either an entity or some mentions"),
        ("rename", {"entity": "new:1", "title": " "}, "empty"),
        ("undo", {"correction": 1}, "no correction 1"),
        ("polish", {}, "'merge', 'fold', 'split'"),
    ]:
        with pytest.raises(InputError, match=cause):
            workspace.correct(kind, **fields)
    assert workspace.status()["seq"] == before


def test_corrections_carry_over_to_a_workspace_with_other_ids(workspace, kb_file, tmp_path):
    twins = [doc(f"twin{at}", f"[Jon Berg|PER] spoke on day {at}.") for at in range(3)]
    documents = [FIRM, BRAND, NICKNAME, doc("junk", "[Kind Regards|PER]"), *twins]
    workspace.ingest(documents)
    workspace.correct("merge", source=one(workspace, "Voltara"), target=one(workspace, "Zorvex Labs"), by="first")
    workspace.correct("rename", entity=one(workspace, "Zorvex Labs"), title="Zorvex Group")
    workspace.correct("merge", source=one(workspace, "Tigerstaden"), target="oslo")
    workspace.correct("reject", entity=one(workspace, "Kind Regards"))
    workspace.correct("relink", mention_ids=[mention(workspace, "twin0")], target="new:")
    workspace.correct("undo", correction=workspace.correct("reject", entity=one(workspace, "Voltara"))["id"])
    assert workspace.export_corrections(tmp_path / "out.jsonl") == 5

    other = Workspace.open(tmp_path / "other", kb=kb_file, settings={"batch_size": 1})
    other.ingest([*stream(2), *reversed(documents[:2]), *documents[3:]])
    assert other.import_corrections(tmp_path / "out.jsonl") == {
        "applied": 4,
        "present": 0,
        "missing": 1,
        "conflicts": 0,
    }
    other.ingest([NICKNAME])
    assert other.import_corrections(tmp_path / "out.jsonl") == {
        "applied": 1,
        "present": 4,
        "missing": 0,
        "conflicts": 0,
    }
    assert one(other, "Voltara") == one(other, "Zorvex Labs") != one(workspace, "Zorvex Labs")
    assert entities(other)[one(other, "Voltara")]["title"] == "Zorvex Group"
    first, second, third = ids(other, "Jon Berg")
    assert first != second == third
    assert [next_batch(other, name) for name in ("Tigerstaden|LOC", "Kind Regards|PER")] == ["oslo", None]
    assert "first" in {change["by"] for change in other.rows("changes")}

    (tmp_path / "bad.jsonl").write_text((tmp_path / "out.jsonl").read_text() + '{"kind": "merge"}\n')
    with pytest.raises(InputError, match="line 6, is not an exported correction: by: Field required"):
        other.import_corrections(tmp_path / "bad.jsonl")


def test_only_decided_mentions_become_labels(workspace):
    workspace.ingest([BRAND, doc("a", "[Kind Regards|PER] from [Tigerstaden|LOC] and [Bergen|LOC].")])
    workspace.correct("merge", source=one(workspace, "Tigerstaden"), target="oslo")
    workspace.correct("reject", entity=one(workspace, "Kind Regards"))
    with workspace._folder.connect() as database:
        (document,) = labelled_documents(database)
    assert [(document.text[m.start : m.end], m.entity_id) for m in document.mentions] == [
        ("Tigerstaden", "oslo"),
        ("Bergen", None),
    ]


def test_forgetting_a_document_erases_what_corrections_kept_of_it(workspace, tmp_path):
    secret = doc("case-17", "[Wenzelgrat Xylander|PER] calls [Zorvex Labs|ORG] the Qwertzuiop. [Asdfghjkl|LOC] is far.")
    workspace.ingest([secret, FIRM])
    person, firm = one(workspace, "Wenzelgrat Xylander"), one(workspace, "Zorvex Labs")
    workspace.correct("undo", correction=workspace.correct("rename", entity=person, title="Dr Xylander")["id"])
    workspace.correct("rename", entity=firm, title="Qwertzuiop")
    fold = workspace.correct("merge", source=one(workspace, "Asdfghjkl"), target="oslo")
    with pytest.raises(InputError):
        workspace.correct("split", entity=firm, spellings=["Wenzelgrat"])
    workspace.export_corrections(tmp_path / "out.jsonl")
    workspace.import_corrections(tmp_path / "out.jsonl")
    assert traces(tmp_path / "ws")
    workspace.forget("case-17")
    assert traces(tmp_path / "ws") == []
    assert entities(workspace)[firm]["title"] == "Zorvex Labs"
    workspace.correct("undo", correction=fold["id"])
    assert traces(tmp_path / "ws") == []


def test_the_command_line_corrects_lists_and_refuses(workspace, tmp_path):
    workspace.ingest([NICKNAME])
    where = "--workspace", tmp_path / "ws"
    assert (
        run("correct", "merge", "new:1", "oslo", *where).stdout
        == "Correction 1: fold new:1 -> oslo (Oslo), 1 mention\n"
    )
    assert "new:1 has been merged into oslo" in run("correct", "reject", "new:1", *where, status=1).stderr
    run("correct", "relink", "1", "bergen", "--by", "second", *where)
    listed = json.loads(run("correct", "list", "--json", *where).stdout)["corrections"]
    assert [(row["kind"], row["target"]) for row in listed] == [("fold", "oslo"), ("relink", "bergen")]
    assert listed[1]["by"] == "second"


def test_an_export_since_has_a_background_entity_that_a_correction_named_first(tmp_path, kb_file):
    workspace = Workspace.open(tmp_path / "apart", kb=kb_file)
    workspace.ingest([doc("a", "[Zorvex Labs|ORG] grew.")])
    copy, seq = entities(workspace), workspace.status()["seq"]
    workspace.correct("separate", source="new:1", target="bergen")
    assert copy | {row["id"]: row for row in workspace.rows("entities", since=seq)} == entities(workspace)
    assert not list(workspace.rows("entities", since=workspace.status()["seq"]))


def test_a_change_that_is_yet_to_come_cannot_have_been_seen(tmp_path, kb_file):
    workspace = Workspace.open(tmp_path / "early", kb=kb_file)
    with pytest.raises(InputError, match="no change 120 to have seen"):
        workspace.correct("rename", entity="oslo", title="Christiania", seen=120)
