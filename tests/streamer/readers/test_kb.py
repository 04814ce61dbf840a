import json

import pytest

from streamer.errors import InputError
from streamer.readers import ReadOptions, parse_entities, read_kb
from streamer.records import Entity


@pytest.fixture
def kb(write):
    return lambda content, **options: list(read_kb(write(content, "kb"), ReadOptions(kb=options)))


@pytest.mark.parametrize(
    "content",
    [
        '{"id": 7, "title": "Oslo", "description": "A city", "type": ""}',
        '{"idx": "7", "title": "Oslo", "entity": "Oslo", "text": " A city"}',
        '{"document_id": "7", "title": "Oslo", "text": "A city"}',
        '{"concept_id": "7", "canonical_name": "Oslo", "definition": "A city", "aliases": [], "types": []}',
        '{"entities": [{"id": 7.0, "label": "Oslo", "description": "A city"}]}',
        "Places\nGeonameID;Name;Description;Country\n7; Oslo ;A city;Norway\n",
    ],
)
def test_other_tools_field_names(kb, content):
    [entity] = kb(content)
    assert entity == Entity(id="7", title="Oslo", description="A city", extra=entity.extra)


def test_other_columns_are_kept_unless_empty(kb):
    oslo, lima = kb("id,name,risk,title\n1,Oslo,high,Mr\n2,Lima,,\n", columns={"title": "name"})
    assert (oslo.extra, lima.extra) == ({"risk": "high", "original_title": "Mr"}, {})
    assert list(parse_entities([{"id": 2, "name": "Lima", "risk": float("nan")}], "records")) == [lima]


@pytest.mark.parametrize("cell", ["a|b, c", "a; b, c;", '["a", "b, c"]', "['a', 'b, c']", "['a' 'b, c']", "a|b, c|a"])
def test_a_cell_may_hold_several_aliases(kb, cell):
    assert kb(f"id\tname\tsynonyms\n1\tOslo\t{cell}\n")[0].aliases == ("a", "b, c")


def test_commas_part_aliases_only_when_told(kb, caplog):
    content = 'id,name,aliases\n1,Oslo,"a, b"\n'
    assert kb(content, separator=",")[0].aliases == ("a", "b")
    assert not caplog.text
    assert kb(content)[0].aliases == ("a, b",)
    assert "kb.separator" in caplog.text


def test_a_short_row_is_read_with_a_warning(kb, caplog):
    assert kb("id,name,aliases\n1,Oslo\n") == [Entity(id="1", title="Oslo")]
    assert "line 2: the row is short" in caplog.text


def test_a_table_without_a_header(kb, caplog):
    expected = [Entity(id="Q1", title="Oslo", description="A city")]
    assert kb("Q1,Oslo,A city\n") == expected
    assert "no header" in caplog.text
    assert kb("Oslo,A city,Q1\n", columns={"id": "3", "title": "1", "description": "2"}) == expected


def test_one_column_may_be_both_id_and_title(kb):
    assert kb("name\nOslo\n", columns={"id": "name", "title": "name"}) == [Entity(id="Oslo", title="Oslo")]
    assert kb("name\nOslo\n", columns={"id": "name"}) == [Entity(id="Oslo", title="Oslo")]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"id": "1"}, "also on line 1"),
        ({"id": "new:2"}, "starts with 'new:'"),
        ({"id": None}, "no id"),
        ({"title": ""}, "no title"),
        ({"aliases": [["a"]]}, "alias is a list"),
        ({"replaces": ["1"]}, "in use on line 1"),
        ({"replaces": "2"}, "in use on line 2"),
        ({"id": "old"}, "replaced on line 1"),
        ({"replaces": ["old"]}, "also replaced on line 1"),
    ],
)
def test_a_bad_entity_is_refused_with_its_line(kb, second, cause):
    records = [{"id": "1", "title": "Oslo", "replaces": ["old"]}, {"id": "2", "title": "Lima", **second}]
    with pytest.raises(InputError, match=f"kb, line 2: .*{cause}"):
        kb("\n".join(map(json.dumps, records)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no entities"),
        ("id,title\n", "no entities"),
        ("[]", "no entities"),
        ("name\nOslo\n", "--column kb.id="),
        ("nr,place\n1,Oslo\n", "--column kb.title="),
        ('{"id": "1", "title": "Oslo"}\n{"id"', "line 2: not valid JSON"),
    ],
)
def test_an_unusable_file_is_refused(kb, content, cause):
    with pytest.raises(InputError, match=cause):
        kb(content)


def test_a_folder_is_no_kb(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        list(read_kb(tmp_path))


def test_an_unused_column_is_reported_while_it_may_hold_a_missing_field(kb, caplog):
    table = "ID,Name,Notes,Also known as\n1,Oslo,A city,Christiania\n"
    assert kb(table, columns={"description": "Notes"})[0].aliases == ("Christiania",)
    kb("ID,Name,Also known as,Risk,Score,Since\n1,Oslo,Christiania,high,0.8,2026-01-05\n")
    assert not caplog.text
    for notes in ("A city", "挪威的首都"):
        caplog.clear()
        kb(table.replace("A city", notes))
        assert "has no description, and 'Notes' will not be used" in caplog.text
