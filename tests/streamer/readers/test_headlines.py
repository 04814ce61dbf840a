import json

import pytest

ROWS = "Zorvex fined;The shipowner will appeal.\n;No headline here.\n2026;A new year.\n"
TABLE = f"Head Line;Text\n{ROWS}"
JOINED = ["Zorvex fined\n\nThe shipowner will appeal.", "No headline here.", "2026\n\nA new year."]


@pytest.mark.parametrize(
    ("content", "columns"), [(TABLE, {"headline": "headline"}), (ROWS, {"headline": "1", "text": "2"})]
)
def test_a_named_headline_stands_above_the_text(read, caplog, content, columns):
    assert [document.text for document in read(content, columns=columns)] == JOINED
    assert not caplog.text


def test_joining_keeps_the_ids_and_the_column_so_that_the_documents_are_replaced(read):
    before, after = read(TABLE), read(TABLE, columns={"headline": "Head Line"})
    assert [(own.id, own.extra) for own in before] == [(own.id, own.extra) for own in after]


def test_a_headline_that_is_not_searched_is_reported_once_unless_that_was_asked_for(read, caplog):
    assert read(TABLE, columns={"headline": ""})[0].text == "The shipowner will appeal."
    read("Title;Text\nZorvex fined;Zorvex fined. It will appeal.\n")
    assert not caplog.text
    read(TABLE)
    assert caplog.messages == [
        "input: 'Head Line' is kept, but not searched for names. To search it, pass --column headline=NAME"
    ]


def test_a_headline_that_no_document_has_is_reported(read, caplog):
    read(TABLE, columns={"headline": "Titel"})
    assert caplog.messages == ["input: no document without mentions has the column 'Titel' for its headline."]


def test_given_mentions_keep_their_text(read):
    record = {"title": "Fined", "text": "Zorvex will appeal.", "mentions": [{"start": 0, "end": 6}]}
    assert read(json.dumps(record), columns={"headline": "title"})[0].text == record["text"]
