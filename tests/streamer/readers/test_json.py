import json

import pytest

from streamer.readers import ReadOptions, parse_document
from streamer.records import BadRecord, Document, Mention


def parse(raw, **options):
    return parse_document(raw, "live", 3, ReadOptions(**options))


@pytest.mark.parametrize("spell", [dict, json.dumps, lambda record: json.dumps(record).encode("utf-16")])
def test_a_record_reads_alike_as_mapping_text_and_bytes(spell):
    record = {"id": 7, "text": "\U0001f389 Oslo", "mentions": [{"start": 2, "end": 6}], "desk": {"n": 1}}
    mentions = (Mention(start=2, end=6),)
    assert parse(spell(record)) == Document(id="7", text=record["text"], mentions=mentions, extra={"desk": {"n": 1}})


def test_a_lone_surrogate_and_empty_texts_are_documents(read):
    content = '{"text": "\\ud83d Oslo"}\n{"text": ""}\n\n{"text": " \\n"}\n'
    assert [document.text for document in read(content)] == ["\ufffd Oslo", "", " \n"]


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ('{"id": "d", "text": "cut', "not valid JSON"),
        ('{"text": "a "quote", "id": "d"}', "not valid JSON"),
        ("{'id': 'd', 'text': 'a'}", "not valid JSON"),
        ('{"spans": [{"id": 1}], "Doc_ID": "d", "text": "a",}', "not valid JSON"),
        ('{"id": "d", "text": "a", "text": "b"}', "given twice"),
        ('{"id": "d", "prose": "a"}', "--column text="),
        ('{"id": "d", "body": "a", "content": "b"}', "any of 'body', 'content'"),
        ('{"id": "d", "text": null}', "null"),
        ('{"id": "d", "text": NaN}', "null"),
        ('{"id": "d", "text": ["a"]}', "as text"),
        ('{"id": "d", "text": "a", "mentions": ["@bob"]}', "--column mentions="),
        ('{"id": "d", "text": "a", "mentions": 3}', "not a list"),
        ('{"id": "d", "text": "a", "mentions": [{"start": 0, "end": 2}]}', "ends after the text"),
        ('{"id": "d", "text": "ab", "mentions": [{"start": true, "end": 2}]}', "whole number"),
        (
            '{"id": "d", "text": "ab", "mentions": [{"start": 0, "end": 1, "text": "b"}]}',
            "is 'a' and not 'b'",
        ),
        ('{"id": "d", "text": "a", "deep": ' + "[" * 100 + "]" * 100 + "}", "nested"),
        ('{"id": "d", "text": "a", "deep": ' + "[" * 100_000, "nested"),
        (b'{"id": "d", "text": "caf\xe9"}', "UTF-8"),
        ({"id": "d", "text": "a", "odd": object()}, "JSON cannot hold"),
    ],
    ids=lambda value: str(value)[:50] if not isinstance(value, dict) else "mapping",
)
def test_a_bad_record_has_its_place_reason_and_id(raw, cause):
    bad = parse(raw)
    assert (bad.file, bad.line, bad.doc_id) == ("live", 3, "d")
    assert cause in bad.reason
    assert bad.raw


@pytest.mark.parametrize("raw", ["[1]", '"Oslo"', "", None, '{"id": 1.1, "text": ""}', '{"id": [], "text": ""}'])
def test_a_record_without_a_telling_id_is_set_aside_without_one(raw):
    bad = parse(raw)
    assert isinstance(bad, BadRecord)
    assert bad.doc_id is None


def test_a_derived_id_follows_the_content_but_not_the_labels():
    plain = {"text": "Oslo", "a": 1, "b": 2}
    labelled = {"b": 2, "a": 1, "text": "Oslo", "mentions": [{"start": 0, "end": 4, "entity_id": "Q1"}]}
    assert parse(plain).id == parse(labelled).id
    assert len({parse(plain | change).id for change in ({}, {"text": "Lima"}, {"a": 3}, {"time": "2024"})}) == 4


@pytest.mark.parametrize("indent", [None, 2])
def test_a_bad_element_of_an_array_costs_only_itself(read, indent):
    content = json.dumps([{"text": "a ]}"}, {"id": "b", "text": "X"}, 5, {"text": "c"}], indent=indent)
    first, broken, number, last = read(content.replace('"X"', "oops"))
    assert (first.text, broken.doc_id, number.raw, last.text) == ("a ]}", "b", "5", "c")
    assert broken.line == (5 if indent else 1)


@pytest.mark.parametrize("content", ['[{"text": "a"},', '[{"text": "a"}, {"text": "b'])
def test_a_cut_array_is_reported(read, content):
    assert [type(record) for record in read(content)] == [Document, BadRecord]


@pytest.mark.parametrize(
    "content",
    [
        '{\n  "text": "a"\n}\n{\n  "text": "b"\n}\n',
        '{"total": 2, "results": [{"text": "a"}, {"text": "b"}]}',
        '\ufeff{"text": "a"}\n\ufeff{"text": "b"}\n',
    ],
)
def test_other_layouts_of_json(read, content):
    assert [document.text for document in read(content)] == ["a", "b"]


@pytest.mark.parametrize("first", ["garbage", '{"text": "cut', '{"id": 1,', "{"])
def test_a_broken_first_line_does_not_hide_the_format(read, first):
    assert [type(record) for record in read(first + '\n{"text": "a"}' * 2)] == [BadRecord, Document, Document]


def test_fields_that_only_resemble_an_annotation_tool_are_kept():
    others = {"data": {"id": "inner"}, "labels": [], "label": ["sport"], "answer": "Paris"}
    assert parse({"id": "a", "body": "Oslo", **others}) == Document(id="a", text="Oslo", extra=others)


def test_a_mistyped_column_option_is_not_ignored(read, caplog):
    assert "no 'pmid'" in read('{"text": "a"}', columns={"id": "pmid"})[0].reason
    read('{"text": "a"}', columns={"time": "when"})
    assert "no record has 'when'" in caplog.text
