import pytest
from typer.testing import CliRunner

from jobs.cli import app
from streamer import Document, InputError, Workspace
from streamer.lessons import labels
from streamer.lessons.labels import training_tasks
from streamer.records import is_partly_labelled
from tests.streamer.corrections.test_answers import answer
from tests.streamer.corrections.test_marks import mark
from tests.support import bracketed, doc
from tests.tiny_models import save_bert

TEXT = "The Skarven left Oslo. It rained on the Aurora. The Marlin met the Osprey."


@pytest.fixture
def answered(workspace, monkeypatch):
    monkeypatch.setattr(labels, "FEWEST_PASSAGES", 1)
    monkeypatch.setattr(labels, "FEWEST_NAMES", 1)
    workspace.ingest([doc("ferry", TEXT)])
    answer(workspace, "The Skarven left Oslo.", "Skarven")
    answer(workspace, "It rained on the Aurora.")
    answer(workspace, "The Skarven left Oslo.", "Oslo", type="PORT")
    return workspace


def tasks(workspace, *given, only=None):
    """Each task's types and bracketed texts. A partly labelled text ends in a question mark."""
    return [
        (
            sorted({mention.type for own in task for mention in own.mentions}),
            [bracketed(own.text, own.mentions) + "?" * is_partly_labelled(own) for own in task],
        )
        for task in training_tasks(workspace._folder, [Document(**doc("given", text)) for text in given], only)
    ]


def test_each_type_is_a_task_and_marks_count_with_the_rest_of_their_passage_unknown(answered):
    mark(answered, "Aurora", type="ship")
    mark(answered, "Marlin", type="SHIP")
    answered.correct("reject", mention_ids=[mark(answered, "Osprey", type="SHIP")["mention_id"]])
    ships = ["The [Skarven] left Oslo.", "It rained on the [Aurora].", "The [Marlin] met the Osprey.?"]
    assert tasks(answered) == [(["PORT"], ["The Skarven left [Oslo]."]), (["SHIP"], ships)]
    assert tasks(answered, only="ship") == [(["SHIP"], ships)]


def test_given_documents_share_a_task_with_the_answers_of_their_own_types_alone(answered):
    ships = ["The [Skarven] left Oslo.", "It rained on the Aurora."]
    assert tasks(answered, "The [Fram|ship].", only="SHIP") == [(["ship"], ["The [Fram].", *ships])]
    assert tasks(answered, "[Ann|PER] is here.", only="SHIP") == [(["PER"], ["[Ann] is here."]), (["SHIP"], ships)]
    assert tasks(answered, "[Ann|PER] has [Fram|SHIP].", only="SHIP") == [
        (["PER", "SHIP"], ["[Ann] has [Fram]."]),
        (["SHIP"], ["Ann has [Fram].", *ships]),
    ]


def test_a_type_with_too_few_answers_is_left_out_or_refused(answered, monkeypatch, caplog):
    monkeypatch.setattr(labels, "FEWEST_PASSAGES", 2)
    assert [types for types, _ in tasks(answered)] == [["SHIP"]]
    assert "Left out, as PORT has too few answers: training needs 2 passages, and it has 1" in caplog.text
    monkeypatch.setattr(labels, "FEWEST_NAMES", 5)
    with pytest.raises(InputError, match="SHIP has too few answers: training needs 5 marked names, and it has 1"):
        answered.learn(corrections=True, type="SHIP")


def test_learn_says_what_it_lacks(workspace, tmp_path):
    for flags, options, cause in [
        ([], {}, "to learn from the teaching queue's answers"),
        (["--corrections"], {"corrections": True}, "no passage is answered yet"),
        (["--train", "none.conll", "--type", "A"], {"train": [], "type": "A"}, "chooses among the answers"),
    ]:
        with pytest.raises(InputError, match=cause):
            CliRunner().invoke(app, ["learn", "-w", str(tmp_path / "ws"), *flags], catch_exceptions=False)
        with pytest.raises(InputError, match=cause):
            workspace.learn(**options)


@pytest.mark.slow
def test_learn_makes_a_version_for_each_answered_type(answered, tmp_path):
    tagger = str(save_bert(tmp_path / "tagger", ["O", "B-LOC", "I-LOC"]))
    Workspace.open(tmp_path / "ws", settings={"tagger": tagger, "types": ["PORT"]})
    flags = ["--corrections", "--engine", "local", "-w", str(tmp_path / "ws")]
    done = CliRunner().invoke(app, ["learn", *flags], catch_exceptions=False)
    assert "the setting `types` leaves out SHIP" in done.stderr
    assert "leaves out PORT" not in done.stderr
    last = answered.learn([doc("given", "It left [Lima|PORT].")], corrections=True, type="port")
    taught = [row["report"].get("taught") for row in answered.versions() if row["kind"] == "tagger"]
    assert (taught[-3:], last["report"]["taught"]) == (["PORT", "SHIP", "PORT"], "PORT")
