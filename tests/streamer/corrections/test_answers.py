import json

import pytest

from streamer import Conflict, InputError, Workspace
from tests.streamer.corrections.test_marks import mark, spans, undo
from tests.streamer.workspace.commands.test_forget import traces
from tests.support import doc, read_lines

FIRST = "\U0001f389 The Skarven met the [Golden|PER] Hind off [Oslo|SHIP]."
SECOND = "The [Aurora|SHIP] left [Bergen|LOC]."
FERRY = doc("ferry", f"{FIRST} {SECOND}")
GIVEN = [("Golden", "PER"), ("Oslo", "SHIP"), ("Aurora", "SHIP"), ("Bergen", "LOC")]
ANSWERED = [("Skarven", "SHIP"), ("Golden Hind", "SHIP"), ("Aurora", "SHIP"), ("Bergen", "LOC")]


def answer(workspace, passage, *names, doc_id="ferry", type="SHIP", **fields):
    text, words = next(workspace.rows("documents", document=doc_id))["text"], doc("", passage)["text"]
    start = text.index(words)
    given = [(start + words.index(name), start + words.index(name) + len(name)) for name in names]
    place = {"doc_id": doc_id, "start": start, "end": start + len(words)}
    return workspace.correct("answer", **place, type=type, spans=given, **fields)


def standing(workspace):
    return [(lesson["type"], lesson["passages"], lesson["names"]) for lesson in workspace.lessons()]


def test_an_answer_marks_its_spans_takes_away_the_rest_of_its_type_and_is_undone_whole(workspace):
    workspace.ingest([FERRY])
    before = spans(workspace, "text", "type", "entity_id", "found_by")
    first = answer(workspace, FIRST, "Skarven", "Golden Hind", by="Kari")
    assert (first["kind"], first["by"], first["mentions"]) == ("answer", "Kari", 2)
    assert (spans(workspace), standing(workspace)) == (ANSWERED, [("SHIP", 1, 2)])
    assert {row["by"] for row in workspace.rows("changes") if row["by"] != "linker"} == {"Kari"}

    again = answer(workspace, FIRST, "Golden Hind", type="ship")
    none = answer(workspace, SECOND)
    assert spans(workspace) == [("Golden Hind", "ship"), ("Bergen", "LOC")]
    assert standing(workspace) == [("SHIP", 2, 1)]
    with pytest.raises(Conflict, match=f"correction {again['id']} has built on correction 1;"):
        undo(workspace, first)
    with pytest.raises(InputError, match="correction 2 is a part of the answer 1"):
        undo(workspace, {"id": 2})
    undo(workspace, again, none)
    assert (spans(workspace), standing(workspace)) == (ANSWERED, [("SHIP", 1, 2)])
    undo(workspace, first)
    assert (spans(workspace, "text", "type", "entity_id", "found_by"), standing(workspace)) == (before, [])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"spans": [(6, 13), (10, 17)]}, r"the spans 6\.\.13 and 10\.\.17 overlap"),
        ({"start": 10, "spans": [(0, 5)]}, r"0\.\.5 is not within the passage 10\.\.17"),
        ({"spans": [(5, 6)]}, "holds only spaces"),
        ({"end": 9000}, "ends after the text"),
        ({"end": 2100}, "a passage may have 2,000 characters"),
        ({"end": 600, "spans": [(0, 500)]}, "a mark may have 300 characters"),
        ({"type": " "}, "a type has 1 to 60"),
        ({"spans": None}, "spans: Input should be a valid list"),
        ({"doc_id": "none"}, "no document with that id"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(workspace, fields, cause):
    workspace.ingest([doc("ferry", FIRST + " On it went." * 200)])
    with pytest.raises(InputError, match=cause):
        workspace.correct("answer", **{"doc_id": "ferry", "start": 0, "end": 17, "type": "SHIP", "spans": []} | fields)
    assert (spans(workspace), standing(workspace)) == (GIVEN[:2], [])


def test_an_answer_does_not_overrule_a_mark_that_it_has_not_seen(workspace):
    workspace.ingest([FERRY])
    seen = workspace.status()["seq"]
    mark(workspace, "Skarven", type="SHIP")
    with pytest.raises(Conflict, match="has changed since you looked"):
        answer(workspace, FIRST, seen=seen)
    assert answer(workspace, SECOND, "Aurora", seen=seen)["mentions"] == 1


def test_an_answer_holds_in_a_new_version_for_as_long_as_that_has_its_passage(workspace):
    workspace.ingest([FERRY])
    done = answer(workspace, FIRST, "Skarven", "Golden Hind")
    workspace.ingest([doc("ferry", f"News. {FIRST} {SECOND}")])
    assert (spans(workspace), standing(workspace)) == (ANSWERED, [("SHIP", 1, 2)])
    undo(workspace, done)
    assert spans(workspace) == GIVEN

    done = answer(workspace, FIRST, "Skarven", "Golden Hind")
    workspace.ingest([doc("ferry", "The Skarven sank off [Oslo|SHIP].")])
    assert (spans(workspace), standing(workspace)) == ([("Skarven", "SHIP"), ("Oslo", "SHIP")], [])
    undo(workspace, done)
    assert spans(workspace) == [("Oslo", "SHIP")]


def test_retag_keeps_an_answer_and_brings_back_nothing_that_it_ruled_out(workspace):
    workspace.ingest([{"id": "ferry", "text": "We left Oslo for the coast. We sold zorvexine in Bergen."}])
    assert spans(workspace) == [("Oslo", "LOC"), ("Bergen", "LOC")]
    answer(workspace, "We left Oslo for the coast.", "coast", type="LOC")
    workspace.add_to_kb([{"id": "we", "title": "zorvexine", "type": "DRUG"}])
    assert workspace.retag(every=True)["changed"] == 1
    assert spans(workspace) == [("coast", "LOC"), ("zorvexine", "DRUG"), ("Bergen", "LOC")]
    assert standing(workspace) == [("LOC", 1, 1)]


def test_answers_are_exported_and_imported_with_their_authors(workspace, kb_file, tmp_path):
    third = doc("third", "The Marlin sank. So did the Osprey.")
    workspace.ingest([FERRY, third, doc("absent", "No ship.")])
    workspace.correct("relink", mention_ids=[3], target="lima")
    answer(workspace, FIRST, "Skarven")
    answer(workspace, FIRST, "Skarven", "Golden Hind", by="Kari")
    answer(workspace, SECOND, "Aurora")
    undo(workspace, answer(workspace, "So did the Osprey.", "Osprey", doc_id="third"))
    answer(workspace, "The Marlin sank.", doc_id="third")
    answer(workspace, "No ship.", doc_id="absent")
    workspace.export_corrections(file := tmp_path / "out.jsonl")
    assert [record["kind"] for record in read_lines(file)] == ["answer", "answer", "mark", "answer", "answer"]

    other = Workspace.open(tmp_path / "other", kb=kb_file)
    other.ingest([FERRY, third])
    mark(other, "Marlin", doc_id="third", type="SHIP")
    assert other.import_corrections(file) == {"applied": 3, "present": 1, "missing": 1, "conflicts": 1}
    assert (spans(other), standing(other)) == (ANSWERED, [("SHIP", 2, 3)])
    assert spans(other, "text", "entity_id")[2] == ("Aurora", "lima")
    assert "Kari" in {row["by"] for row in other.rows("changes")}
    assert other.import_corrections(file) == {"applied": 0, "present": 4, "missing": 1, "conflicts": 1}

    record = read_lines(file)[0]
    record["answered"]["spans"].reverse()
    file.write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"line 1, is not an exported correction: answered: .* in order"):
        other.import_corrections(file)


def test_forget_leaves_nothing_of_an_answer_or_of_an_example_from_that_document_alone(workspace, tmp_path):
    workspace.ingest([FERRY, doc("other", "The Aurora is back.")])
    workspace.teach("SHIP", ["Skarven", "Aurora", "Nautilus"])
    done = answer(workspace, FIRST, "Skarven", "Golden Hind")
    answer(workspace, SECOND, "Aurora", type="Hushhush")
    workspace.forget("ferry")
    assert traces(tmp_path / "ws", [b"Skarven", b"Golden Hind", b"Hushhush"]) == []
    offers = workspace.teach("SHIP")
    assert (offers["lesson"]["examples"], offers["lesson"]["passages"]) == (["Aurora", "Nautilus"], 0)
    assert [passage["text"] for passage in offers["items"]] == ["The Aurora is back."]
    undo(workspace, done)


def test_types_of_one_kind_are_taught_apart(workspace):
    text = "[Oslo|LOC] is in [Norway|LOC]."
    workspace.ingest([doc("ferry", text)])
    answer(workspace, text, "Oslo", type="city")
    assert spans(workspace) == [("Oslo", "city"), ("Norway", "LOC")]
    workspace.ingest([doc("ferry", f"News. {text}")])
    assert spans(workspace) == [("Oslo", "city"), ("Norway", "LOC")]
    answer(workspace, text, "Norway", type="country")
    assert spans(workspace) == [("Oslo", "city"), ("Norway", "country")]
    assert standing(workspace) == [("city", 1, 1), ("country", 1, 1)]


def test_an_answer_follows_its_own_copy_of_a_passage_into_a_new_version(workspace):
    same, between = "Off [Oslo|SHIP].", "It rained. "
    workspace.ingest([doc("ferry", f"First. {same} {between}{same} Last.")])
    workspace.correct("answer", doc_id="ferry", start=28, end=37, type="SHIP", spans=[])
    assert spans(workspace, "start") == [(11,)]
    workspace.ingest([doc("ferry", f"Here is some news. First. {same} {between}{same} Last.")])
    assert spans(workspace, "start") == [(30,)]


def test_an_undo_brings_back_nothing_that_a_later_answer_rules_out(workspace):
    workspace.ingest([FERRY])
    first, second = answer(workspace, FIRST), answer(workspace, FIRST)
    with pytest.raises(Conflict, match=f"correction {second['id']} has built on correction {first['id']};"):
        undo(workspace, first)
    other = answer(workspace, FIRST, type="FISH")
    undo(workspace, second, first, other)
    assert spans(workspace) == GIVEN

    port, ship = answer(workspace, FIRST, "Oslo", type="PORT"), answer(workspace, FIRST)
    with pytest.raises(Conflict, match=f"correction {ship['id']} has built on correction {port['id']};"):
        undo(workspace, port)
