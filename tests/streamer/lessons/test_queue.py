import json
import shlex
import subprocess
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from jobs.cli import app
from streamer import InputError, Workspace
from streamer.lessons import pool
from streamer.lessons.passages import LONGEST, cut_text
from streamer.lessons.queue import TeachingQueue
from tests.streamer.corrections.test_answers import answer
from tests.streamer.corrections.test_marks import mark, spans
from tests.support import doc
from tests.tiny_models import save_bert


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(save_bert(tmp_path_factory.mktemp("encoder")))


@pytest.fixture
def workspace(tmp_path, encoder):
    kb = [{"id": "k", "title": "Kestrel (ferry)", "type": "Vessel"}, {"id": "o", "title": "Oslo", "type": "port"}]
    return Workspace.open(tmp_path / "ws", kb=kb, settings={"encoder": encoder, "runtime": "torch"})


def guesses(offers):
    """The guessed names, by the passage's text."""
    return {
        own["text"]: [own["text"][start - own["start"] : end - own["start"]] for start, end in own["spans"]]
        for own in offers["items"]
    }


def test_a_text_is_cut_into_sentences_and_never_within_a_mention():
    text = " Dr. Berg saw Yahoo! Japan. It was 5.5 m long!\n\n12.\n\n" + "word " * 100
    cut = [text[start:end] for start, end in cut_text(text, [(14, 26)])]
    assert cut[:2] == ["Dr. Berg saw Yahoo! Japan.", "It was 5.5 m long!"]
    assert [len(passage.split()) for passage in cut[2:]] == [80, 20]


@given(st.lists(st.sampled_from(["a" * 150, "Ab", ". ", " ", "\n", "\u3002", "\U0001f389"]), max_size=40), st.data())
def test_passages_are_short_and_hold_every_letter_once(pieces, data):
    text = "".join(pieces)
    start = data.draw(st.integers(0, len(text)))
    end = min(len(text), start + 20)
    cut = list(cut_text(text, [(start, end)]))
    assert [char for left, right in cut for char in text[left:right] if char.isalpha()] == list(
        filter(str.isalpha, text)
    )
    assert all(right - left <= LONGEST + 20 for left, right in cut)
    assert sum(left < end and start < right for left, right in cut) <= 1


def test_a_lesson_is_remembered_and_offers_each_open_passage_once(workspace, tmp_path):
    texts = ["\U0001f389 so it was the Skarven.", "It rained.", "So the [Aurora|ship] and the Marlin."]
    workspace.ingest([doc("ferry", " ".join(texts)), doc("copy", "It rained.")])
    mark(workspace, "Marlin", type="FISH")
    offers = workspace.teach("SHIP", [" Skarven", "Marlin", ""])
    assert guesses(offers).keys() == {doc("", text)["text"] for text in texts}
    assert (guesses(offers)[texts[0]], guesses(offers)["So the Aurora and the Marlin."]) == (["Skarven"], ["Aurora"])

    answer(workspace, "so it was the Skarven", "Skarven")
    rained = next(own["id"] for own in offers["items"] if own["text"] == "It rained.")
    later = Workspace(tmp_path / "ws").teach("ship", skip=[rained])
    assert list(guesses(later)) == ["So the Aurora and the Marlin."]
    counts = {"passages": 1, "names": 1, "advised": 150, "trainable": False}
    assert later["lesson"] == {"type": "SHIP", "examples": ["Skarven", "Marlin"], "kb_type": None, **counts}
    assert texts[0] in guesses(workspace.teach("FISH", "Cod")), "an answer says nothing of another type"


def test_a_kb_type_gives_the_examples(workspace):
    workspace.add_to_kb([{"id": "n", "title": "Nordlys", "type": "vessel"}])
    workspace.ingest([doc("a", "so the Kestrel and the Nordlys.")])
    assert guesses(workspace.teach("SHIP", kb_type="VESSEL")) == {
        "so the Kestrel and the Nordlys.": ["Kestrel", "Nordlys"]
    }


def test_the_pool_is_bounded_finds_old_examples_and_follows_the_stream(workspace, monkeypatch):
    monkeypatch.setattr(pool, "FULL", 12)
    workspace.ingest([doc("old", "the Skarven sank."), *(doc(f"d{at}", f"It is day {at}.") for at in range(30))])
    workspace.teach("SHIP", "Skarven", count=1)
    queue = TeachingQueue(workspace._folder)

    def offered(count=100):
        return {own.text for own in queue.offer("SHIP", skip=(), count=count, growth=3).items}

    offered(1)
    assert queue.grow(4)
    workspace.ingest([doc("d29", "It is night."), doc("new", "It is dawn.")])
    workspace.forget("d28")
    days = {f"It is day {at}." for at in range(21, 28)}
    assert offered() == {"the Skarven sank.", "It is night.", "It is dawn.", *days}
    assert not queue.grow(5)
    workspace.forget(*(f"d{at}" for at in range(10, 28)))
    assert offered() >= {f"It is day {at}." for at in range(1, 10)}


def test_bad_lessons_are_refused_with_their_cause(workspace):
    for arguments, options, cause in [
        (["SHIP"], {}, "there is no lesson for 'SHIP'"),
        (["SHIP", [" "]], {}, "give a few example names of SHIP"),
        (["SHIP"], {"kb_type": "boat"}, "the KB has no type 'boat'; it has port, vessel"),
        (["S" * 61, "Skarven"], {}, "a type has 1 to 60"),
        (["SHIP", [7]], {}, "examples: Input should be a valid string"),
        (["SHIP", "Skarven"], {"count": 0}, "count has to be from 1 to 100"),
    ]:
        with pytest.raises(InputError, match=cause):
            workspace.teach(*arguments, **options)
    assert workspace.lessons() == []
    assert workspace.teach("SHIP", "Skarven")["items"] == []


def test_the_command_line_prints_the_command_that_accepts_a_guess(workspace, tmp_path):
    def streamer(*words):
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    flag, doc_id = ("--workspace", str(tmp_path / "ws")), "-it's $(here)"
    workspace.ingest([doc(doc_id, "so the Skarven\nwas.")])
    shown, command = streamer("teach", "cargo ship", "-e", "Skarven", *flag).strip().splitlines()
    assert shown.endswith("  so the [Skarven] was.")
    said = f"answer cargo ship in {doc_id!r} 0..19: 'Skarven'"
    assert streamer(*shlex.split(command)[1:]) == f"Correction 1: {said}\n"
    assert spans(workspace, doc_id=doc_id) == [("Skarven", "cargo ship")]
    assert [line.endswith(said) for line in streamer("correct", "list", *flag).splitlines()] == [True]
    assert streamer("teach", *flag).splitlines()[1].split() == ["cargo", "ship", "1", "1", "Skarven"]
    assert json.loads(streamer("teach", "cargo ship", "--json", *flag))["items"] == []
    with pytest.raises(InputError, match="--span takes START:END"):
        streamer("correct", "answer", "a", "0", "5", "--type", "SHIP", "--span", "1-3", *flag)


def test_types_of_one_kind_have_lessons_and_guesses_of_their_own(workspace, monkeypatch):
    monkeypatch.setattr("streamer.teaching.picker._GUESSED_FROM", 2)  # the tiny encoder guesses at random
    workspace.ingest([doc("a", "so it is in [it|LOC].")])
    assert guesses(workspace.teach("city", "Oslo"))["so it is in it."] == []
    workspace.teach("country", "Norway")
    assert {own["type"]: own["examples"] for own in workspace.lessons()} == {"city": ["Oslo"], "country": ["Norway"]}


def test_what_the_command_line_prints_cannot_steer_a_terminal(workspace, tmp_path):
    flag, doc_id = ("--workspace", str(tmp_path / "ws")), "-\x1b[2J it's\n\\n \u202e\xe5"
    workspace.ingest([doc(doc_id, "so the Skarven was.")])
    offered, listed = (
        CliRunner().invoke(app, ["teach", *words, *flag], catch_exceptions=False).stdout.strip().splitlines()
        for words in (["SHIP", "-e", "\x1b[2JSkarven"], [])
    )
    assert [line.isprintable() for line in (*offered, *listed)] == [True] * 4
    words = subprocess.check_output(["bash", "-c", rf"printf '%s\0' {offered[1]}"]).decode().split("\0")
    assert words[-5:-3] == ["--", doc_id]


def test_a_document_is_not_cut_again_for_each_example_that_it_has(workspace, monkeypatch):
    names = ["Skarven", "Aurora", "Marlin", "Osprey"]
    workspace.ingest([doc("book", " ".join(f"The {name} sank." for name in names))])
    monkeypatch.setattr(pool, "cut_document", cut := Mock(wraps=pool.cut_document))
    assert len(workspace.teach("SHIP", names)["items"]) == 4
    assert cut.call_count == 2, "once to search it, and once to fill the pool"
