import json

import pytest

from streamer.errors import InputError
from streamer.readers import ReadOptions, read_labelled


@pytest.fixture
def labels(write):
    """For each document, its mentions as (words, type) with the gold id if there is one."""

    def labels(content, **options):
        path = write(content if isinstance(content, str) else json.dumps(content), "labels")
        return [
            [(d.text[m.start : m.end], m.type, *filter(None, [m.entity_id])) for m in d.mentions]
            for d in read_labelled(path, ReadOptions(**options))
        ]

    return labels


def task(*annotations, text="In Oslo"):
    return {"id": 1, "data": {"text": text}, "annotations": list(annotations)}


def annotation(start, end, words, **flags):
    value = {"start": start, "end": end, "text": words}
    return {
        "result": [{"value": {**value, "labels": ["LOC"]}}, {"value": {**value, "choices": ["x"]}}],
        **flags,
    }


@pytest.mark.parametrize(
    "content",
    [
        "# O\nNew B-LOC\nYork I-LOC\n",
        "-DOCSTART- -X- -X- O\n\nin IN B-PP O\nNew NNP B-NP I-LOC\nYork NNP I-NP I-LOC\n",
        "# text = in New York\n1\tin\tO\t-\n2\tNew\tB-LOC\t-\n3\tYork\tE-LOC\t-\n\t\n",
        "O in\r\nB-LOC New\r\nL-LOC York",
        "in\tO\nNew\tLOC\nYork\tLOC\n",
    ],
)
def test_layouts_of_conll(labels, content):
    assert labels(content) == [[("New York", "LOC")]]


def test_two_columns_of_tags_need_a_choice(labels):
    content = "Bank B-ORG O\nof I-ORG O\nNorland I-ORG B-LOC\n"
    with pytest.raises(InputError, match="columns 2 and 3 hold tags"):
        labels(content)
    assert labels(content, columns={"tag": "3"}) == [[("Norland", "LOC")]]


def test_pubtator_keeps_only_single_known_ids(labels):
    content = (
        "1|t|Oslo\n1|a|a b\n1\t0\t4\tOslo\tLOC\t D1\n1\t5\t6\ta\tX\t-1\n1\t7\t8\tb\tX\tD1|D2\n"
        "1\tCID\tD1\tD2\n2|t|Lima\n2|a|\n"
    )
    assert labels(content) == [[("Oslo", "LOC", "D1"), ("a", "X"), ("b", "X")], []]


def test_pubtator_without_annotations_is_left_to_the_tagger(read):
    [document] = read("1|t|Oslo.\n1|a|Cold.\n")
    assert (document.id, document.text, document.mentions) == ("1", "Oslo. Cold.", None)


@pytest.mark.parametrize(
    "record",
    [
        {"text": "In Oslo", "label": [[2, 7, "LOC"]]},
        {"text": "In Oslo", "entities": [{"id": 0, "start_offset": 3, "end_offset": 7, "label": "LOC"}]},
        {"text": "In Oslo", "label": [{"start": 3, "end": 7, "text": "Oslo", "labels": ["LOC"]}]},
        {"text": "In Oslo", "spans": [{"start": 3, "end": 7, "label": "LOC"}], "answer": "accept"},
        task(annotation(3, 7, "Oslo"), annotation(0, 2, "In", was_cancelled=True)),
        task(annotation(0, 2, "In"), annotation(3, 7, "Oslo", ground_truth=True)),
        task(annotation(3, 7, "Oslo"), text="\U0001f389 Oslo"),
        task(annotation(2, 6, "Oslo"), text="\U0001f389 Oslo"),
    ],
)
def test_exports_of_annotation_tools(labels, record):
    assert labels([record]) == [[("Oslo", "LOC")]]


def test_prodigy_answers(labels, caplog):
    asked = {"text": "Oslo", "spans": [{"start": 0, "end": 4, "label": "LOC"}], "answer": "accept"}
    tasks = [asked | {"accept": ["Q1"]}, asked | {"accept": ["NIL_ambiguous"]}, asked | {"answer": "reject"}]
    assert labels([*tasks, task()]) == [[("Oslo", "LOC", "Q1")], [("Oslo", "LOC")]]
    assert "left out 2 tasks" in caplog.text


def test_a_prodigy_choice_changes_nothing_but_the_gold_id(read):
    asked = {"text": "Oslo", "spans": [{"start": 0, "end": 4}], "answer": "accept"}
    one, other = read(json.dumps([asked | {"accept": ["Q1"]}, asked]))
    assert (one.id, one.extra) == (other.id, other.extra)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a O\nb O\nc PER\nd B-PER\n", "line 3: 'PER' is not a tag"),
        ("a O\nb O\nc\n", "line 3: the line has 1 columns"),
        ("Just prose.\n", "no column holds tags"),
        ("1|t|Oslo\n1\t0\t3\tOslo\tLOC\n", "is 'Osl' and not 'Oslo'"),
        ("1|t|Oslo\n2\t0\t4\tOslo\tLOC\n", "line 2: the line is no annotation"),
        ("1|t|Oslo\n\n1\t0\t4\tOslo\tLOC\n", "line 3: the article has no title"),
        ('{"text": "a", "mentions": []}\n{"text": "b"}', "line 2: the document has no labels"),
        ([task(annotation(0, 2, "In"), annotation(3, 7, "Oslo"))], "disagree"),
        ({"text": "a", "label": [[0, 1, "X"]], "spans": [{"start": 0, "end": 1}]}, "both"),
        ("", "no labelled documents"),
    ],
)
def test_bad_labels_are_refused(labels, content, cause):
    with pytest.raises(InputError, match=cause):
        labels(content)
