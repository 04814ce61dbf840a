from datetime import date

import pytest

from streamer.records import MAX_NESTING, MAX_RAW, BadRecord, Document, Entity, Mention


def spans(document):
    return [(m.start, m.end, m.type) for m in document.mentions]


def test_mentions_are_sorted_and_may_nest():
    given = [Mention(start=8, end=15), Mention(start=0, end=15), Mention(start=0, end=4)]
    document = Document(id="a", text="Bank of Norland", mentions=given)
    assert spans(document) == [(0, 4, None), (0, 15, None), (8, 15, None)]


def test_repeats_collapse_whatever_their_gold_ids():
    given = [Mention(start=0, end=4, type="LOC", entity_id=gold) for gold in (None, "Q1", "Q2")]
    document = Document(id="a", text="Oslo", mentions=given)
    assert document.mentions == (given[1],)


def test_no_mentions_differs_from_mentions_not_given():
    assert Document(id="a", text="", mentions=[]).mentions == ()
    assert Document(id="a", text="").mentions is None


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (2, 2), (3, 2), (0, 5)])
def test_a_span_must_lie_in_the_text(start, end):
    with pytest.raises(ValueError, match=f"{start}..{end}"):
        Document(id="a", text="Oslo", mentions=[{"start": start, "end": end}])


def test_lone_surrogates_are_repaired_at_equal_length():
    document = Document(id="a\udc00", text="\ud83d Oslo", extra={"k\ud800": ["\udfff"]})
    assert (document.id, document.text) == ("a\ufffd", "\ufffd Oslo")
    assert document.extra == {"k\ufffd": ["\ufffd"]}
    assert Entity(id="e", title="\ud83d", aliases=["\ud83d"]).aliases == ("\ufffd",)


def test_other_fields_become_what_json_holds():
    document = Document(id="a", text="", extra={"n": float("nan"), "d": date(2024, 3, 4), "t": (1, 2)})
    assert document.extra == {"n": None, "d": "2024-03-04", "t": [1, 2]}
    assert Document.model_validate_json(document.model_dump_json()) == document


def test_the_deepest_nesting_allowed_survives_a_round_trip():
    value = 1
    for _ in range(MAX_NESTING - 1):
        value = [value]
    document = Document(id="a", text="", extra={"deep": value})
    assert Document.model_validate_json(document.model_dump_json()) == document
    with pytest.raises(ValueError, match="nested"):
        Document(id="a", text="", extra={"deep": [value]})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"id": " "}, "id is empty"), ({"time": "soon"}, "soon"), ({"extra": {"x": object()}}, "JSON cannot")],
)
def test_a_bad_document_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        Document(**{"id": "a", "text": "", **fields})


@pytest.mark.parametrize(
    ("fields", "cause"), [({"id": ""}, "no id"), ({"id": "new:1"}, "new:"), ({"title": " "}, "no title")]
)
def test_a_bad_entity_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        Entity(**{"id": "e", "title": "Oslo", **fields})


def test_a_bad_record_is_bounded_and_storable():
    record = BadRecord("f", 1, "why \ud800", "\udc80" * (MAX_RAW + 1), "\ud800")
    assert (record.reason, record.raw, record.doc_id) == ("why \ufffd", "\ufffd" * MAX_RAW, "\ufffd")
