import re
import subprocess

import pytest
from playwright.sync_api import expect

from jobs.web import training
from streamer import Workspace
from streamer.learning import install
from streamer.learning.learn import LearningReport
from streamer.learning.verdict import TypeScore, Verdict
from streamer.lessons import labels
from tests.jobs.web.conftest import connect
from tests.streamer.corrections.test_answers import answer
from tests.streamer.corrections.test_marks import spans
from tests.streamer.learning.conftest import NAMES, old_tagger, small_encoder  # noqa: F401
from tests.streamer.learning.conftest import _sentences as sentences
from tests.support import ROOT, STREAMER, doc, wait_for

pytestmark = pytest.mark.slow

SHIPS = NAMES["ship"].split("|")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_type_is_taught_during_an_ingestion_and_a_later_document_is_tagged_with_it(page, old_tagger, tmp_path):  # noqa: F811
    workspace = Workspace.open(tmp_path / "ws", settings={"tagger": str(old_tagger), "batch_seconds": 0.1})
    command = [*STREAMER, "ingest", "--workspace", str(tmp_path / "ws"), "--engine", "local", "--port", "0"]
    with (log := tmp_path / "log").open("w") as file, subprocess.Popen(command, stderr=file, cwd=ROOT) as process:
        try:
            with connect(wait_for(lambda: re.search(r"http://\S+:\d+", log.read_text()))[0]) as client:
                teach_ships(page, client, workspace)
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


def teach_ships(page, client, workspace):
    def ingest(**texts):
        count = workspace.status()["documents"] + len(texts)
        client.post("/api/documents", json=[{"id": key, "text": text} for key, text in texts.items()])
        wait_for(lambda: workspace.status()["documents"] == count)

    texts = list(dict.fromkeys(own.text for own in sentences(90, [], seed=1)))
    ingest(**{f"d{at}": " ".join(texts[at::12]) for at in range(12)})
    page.goto(f"{client.base_url}/#/teach")
    expect(page.get_by_label("Type", exact=True)).to_be_focused()
    press(page, *"ship", "Tab", *"Titanic\nMayflower\nGolden Hind", "Tab", "Enter")
    passage, cursor, marks = (page.locator(f".passage{part}") for part in ("", " [aria-current]", " mark"))
    expect(passage).to_be_focused()
    press(page, "t")
    expect(page.locator(".training")).to_contain_text("ship has too few answers")

    names = 0
    for _ in range(30):
        text = passage.inner_text()
        wanted = [name for name in SHIPS if name in text]
        if wanted and marks.all_inner_texts() != wanted:
            while marks.count():
                press(page, "x", "ArrowDown")
            while cursor.inner_text() != wanted[0].split()[0]:
                press(page, "ArrowDown" if cursor.inner_text() != "The" else "ArrowRight")
            press(page, "Shift+ArrowRight" if " " in wanted[0] else "Space")
        press(page, "Enter" if wanted else "n")
        names += len(wanted)
        expect(passage).not_to_have_text(text)
    expect(page.locator(".counts")).to_have_text(f"30 passages answered, with {names} names · about 150 are advisable")
    marked = [row["text"] for row in workspace.rows("mentions") if row["type"] == "ship"]
    assert len(marked) == names > 10 and set(marked) <= set(SHIPS)

    press(page, "t")
    expect(page.get_by_role("heading", name="Training on ship", exact=True)).to_be_visible()
    assert "being trained on ship already" in client.post("/api/training", json={"type": "ship"}).json()["detail"]
    ingest(during="Laura flew to Lima on Monday .")
    page.reload()
    expect(page.locator(".training h2")).not_to_have_text("Training on ship")
    assert "Tagger version 1 has learnt ship" in page.locator(".training").inner_text()
    expect(page.locator(".scores td:first-child")).to_have_text(["city", "person", "ship"])
    ingest(later="The Nautilus sailed from Vienna at noon .")
    found = spans(workspace, "text", "type", "tagger_version", doc_id="later")
    assert found == [("Nautilus", "ship", 1), ("Vienna", "city", 1)]


def test_a_passage_is_edited_by_key_and_mouse_and_answers_are_taken_back(workspace, address, page):
    kind, text = "<i>a/b?</i> #1", "\U0001f389 so <a>the</a> other Golden Hind and Skarven."
    workspace.ingest([doc("<u>ferry</u>", text), doc("second", "it rained.")])
    workspace.teach(kind, ["Golden Hind", "Skarven"])
    page.goto(f"{address}/#/teach")
    page.get_by_role("link", name=kind).click()
    passage, marks, counts = page.locator(".passage"), page.locator(".passage mark"), page.locator(".counts")
    expect(passage).to_have_text(text)
    for keys, names in [
        ([], ["Golden Hind", "Skarven"]),
        (["Shift+ArrowLeft"], ["other Golden Hind", "Skarven"]),
        (["Space", "ArrowDown", "ArrowRight", "Space"], ["Golden", "Skarven"]),
        (["ArrowUp", "x", "Shift+ArrowRight", "ArrowDown", "Delete"], ["Golden Hind"]),
    ]:
        press(page, *keys)
        expect(marks).to_have_text(names)
    word = lambda words: passage.get_by_text(words, exact=True)  # noqa: E731
    word("Hind").click()
    word("Skarven").click()
    word("other").hover()
    page.mouse.down()
    word("Hind").hover()
    page.mouse.up()
    expect(marks).to_have_text(names := ["other Golden Hind", "Skarven"])
    page.get_by_role("button", name="Accept 2 names").click()
    expect(passage).to_have_text("it rained.")
    press(page, "s")
    expect(page.get_by_text("No passage is left")).to_be_visible()
    assert spans(workspace, doc_id="<u>ferry</u>") == [(name, kind) for name in names]
    press(page, "u")
    expect(passage).to_have_text("it rained.")

    page.reload()
    expect(counts).to_contain_text("1 passage answered, with 2 names")
    expect(passage).to_have_text("it rained.")
    press(page, "u")
    expect(marks).to_have_text(names)
    expect(counts).to_contain_text("0 passages answered")
    workspace.forget("second")
    press(page, "n")
    expect(passage).to_have_text("it rained.")  # it was on the screen before
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("The answer on second was not saved: there is no document")
    expect(counts).to_have_text("1 passage answered, with 0 names · about 150 are advisable")
    page.get_by_role("link", name="Corrections").click()
    expect(page.locator(".lines li")).to_have_count(3)
    expect(page.locator(".lines li").last).to_contain_text(f"{kind} in <u>ferry</u>: “other Golden Hind”, “Skarven”")
    assert page.locator("main :is(i, u, a:not([href]))").count() == 0


@pytest.fixture
def trainable(workspace, monkeypatch):
    """Enough answers for this process, and too few for a child."""
    monkeypatch.setattr(labels, "FEWEST_PASSAGES", 1)
    monkeypatch.setattr(labels, "FEWEST_NAMES", 1)
    workspace.ingest([doc("ferry", "The Skarven sank.")])
    answer(workspace, "The Skarven sank.", "Skarven")
    return workspace._folder


def test_the_page_says_why_a_training_failed_or_was_refused(trainable, address, page, monkeypatch, capsys):
    page.goto(f"{address}/#/teach/SHIP")
    panel, button = page.locator(".training"), page.get_by_role("button", name="Train")
    with trainable.lock("learn"):
        button.click()
        expect(panel).to_contain_text("a `streamer learn` or `streamer adapt` is running here")
    button.click()
    expect(panel).to_contain_text("Training on SHIP failedSHIP has too few answers")

    verdict = Verdict((TypeScore("LOC", False, "f1", 40, 90.0, 50.0),), ("LOC: f1 fell from 90.0 to 50.0",))
    monkeypatch.setattr(install, "train_and_install", lambda *_: (3, LearningReport(None, (), (), "dev", verdict)))
    capsys.readouterr()
    training._train(trainable, "SHIP")
    said = capsys.readouterr().out
    page.route("**/api/training", lambda route: route.fulfill(body=said))
    button.click()
    expect(panel).to_contain_text("Tagger version 3 is not in use, as it forgot too much")
    expect(panel.locator("li, td")).to_have_text([*verdict.forgotten, "LOC", "40", "90.0", "50.0", "F1"])


def test_a_training_that_is_killed_has_failed(trainable):
    process = training.TrainingProcess(trainable)
    process.start("SHIP")
    process.close()
    wait_for(lambda: process.latest.state == "failed")
    assert process.latest.problems == ["the training process was ended by signal 15"]


def test_the_routes_check_their_input_and_obey_the_guards(trainable, client):
    for path in ("/api/training", "/api/lessons"):
        assert client.post(path, json={"type": "SHIP"}, headers={"origin": "http://127.0.0.1:1"}).status_code == 403
        assert client.post(path, content='{"type": "SHIP"}').status_code == 415
        assert client.post(path, json={"type": "\x00"}).status_code == 422
    assert client.get("/api/training").json()["state"] == "idle"
    assert client.get("/api/passages", params={"type": "PORT"}).status_code == 404
    assert client.post("/api/lessons", json={"type": " PORT ", "examples": ["Oslo"]}).json()["type"] == "PORT"
    assert [own["type"] for own in client.get("/api/lessons").json()["items"]] == ["PORT", "SHIP"]
    as_json = {"content-type": "application/json"}
    assert "SHIP has answers" in client.delete("/api/lessons?type=SHIP", headers=as_json).json()["detail"]
    assert client.delete("/api/lessons?type=port", headers=as_json).status_code == 204
    assert [own["type"] for own in client.get("/api/lessons").json()["items"]] == ["SHIP"]
    assert client.get("/api/status").json()["corrections"] == 1
    assert "/api/passages" in client.get("/openapi.json").json()["paths"]
