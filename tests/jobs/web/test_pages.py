import re
import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import ROOT, STREAMER, doc, entities, ids, stream, wait_for

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE = 180_000  # ms; it only ends a test that would hang
PAGES = ["", "review", "entities", "documents", "corrections", "link"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=OFFLINE) as started:
        yield started


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, on a breach of the content policy, or on a request to elsewhere."""
    faults = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.set_default_timeout(PATIENCE)
        opened.on("pageerror", faults.append)
        opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        opened.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield opened
    assert faults == []


@pytest.fixture
def ingestion(workspace, tmp_path):
    """The address of a running `streamer ingest` that takes posted documents."""
    log = tmp_path / "log"
    command = [*STREAMER, "ingest", "--workspace", str(tmp_path / "ws"), "--engine", "local", "--port", "0"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file, cwd=ROOT) as process:
        try:
            yield wait_for(lambda: re.search(r"http://\S+:\d+", log.read_text()))[0]
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_merge_a_split_and_an_undo_during_a_live_ingestion(workspace, ingestion, page):
    def post(documents):
        httpx.post(f"{ingestion}/api/documents", json=documents, trust_env=False).raise_for_status()

    others = stream(30)
    page.goto(ingestion)
    expect(page.get_by_text("No batch yet")).to_be_visible()
    post([doc("firm", "[Norvale Cables|ORG] opened a depot."), doc("brand", "Ferries run on [Wattara|ORG].")])
    expect(page.get_by_role("link", name="2 documents")).to_be_visible()
    expect(page.get_by_text("Batch 2:")).to_have_count(5)
    firm, brand = ids(workspace)

    page.get_by_role("link", name="Entities", exact=True).click()
    page.get_by_role("link", name="Wattara").click()
    press(page, "Merge into…")
    page.get_by_role("searchbox").fill("cables")
    post(others[:10])
    page.get_by_role("dialog").get_by_role("button", name="Norvale Cables").click()
    expect(page.get_by_text(f"{brand} now leads to")).to_be_visible()
    post([doc("later", "Shares of [Wattara|ORG] rose."), *others[10:20]])
    wait_for(lambda: ids(workspace, "Wattara") == [firm, firm])

    page.reload()
    page.locator("label", has_text="Shares of").get_by_role("checkbox").check()
    press(page, "Split off")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    part = ids(workspace, "Wattara")[1]
    assert part not in (firm, brand)

    post(others[20:])
    page.locator("li", has=page.get_by_text("split", exact=True)).get_by_role("button", name="Undo").first.click()
    expect(page.get_by_role("checkbox")).to_have_count(3)
    assert entities(workspace)[part]["merged_into"] == firm
    wait_for(lambda: workspace.status()["documents"] == 33)
    assert workspace.status()["ingesting"]


def test_highlights_are_right_after_an_emoji_and_markup_stays_text(workspace, address, page):
    markup = "<img src=x onerror=alert(1)>"
    marked = doc(
        "<b>a/b</b>", f"\U0001f389\U0001f469\u200d\U0001f4bb [Zorvex Labs|ORG] grew.\r\n[{markup}|ORG] in [Oslo]."
    )
    workspace.ingest([marked])
    page.goto(f"{address}/#/documents")
    page.get_by_role("link", name="<b>a/b</b>").click()
    expect(page.locator(".text mark")).to_have_text(["Zorvex Labs", markup, "Oslo"])
    assert page.locator(".text").text_content() == marked["text"]
    page.keyboard.press("ArrowRight")
    page.locator("aside").get_by_role("link", name=markup).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(markup)
    expect(page.locator("main mark")).to_have_text([markup])
    assert page.locator("main img").count() == 0

    page.goto(f"{address}/#/link")
    page.get_by_label("Text").fill("\U0001f389 We flew from Oslo to Lisbon.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".text mark.kb")).to_have_text(["Oslo", "Lisbon"])


def test_the_queue_is_answered_from_the_keyboard_and_a_conflict_is_shown(workspace, address, page):
    workspace.ingest([doc("a", "[Oslo|LOC] is cold. " + "[Lima|LOC] is far. " * 3)])
    with workspace._folder.connect(write=True) as database:
        database.execute("UPDATE mentions SET confidence = 0.5")
    page.goto(f"{address}/#/review")
    for name, key in [("Lima", "n"), ("Oslo", "u"), ("Lima", "s"), ("Oslo", "")]:
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Is “{name}” this KB entity?")
        assert (set(ids(workspace, "Lima")) == {"lima"}) == (key != "u")
        page.keyboard.type(key)
    workspace.correct("relink", mention_ids=[1], target="bergen", by="second")
    page.keyboard.press("y")
    expect(page.get_by_role("status")).to_contain_text("has changed since you looked")
    expect(page.get_by_text("Nothing to ask")).to_be_visible()
    assert ids(workspace, "Oslo") == ["bergen"]


def test_every_page_fits_a_phone_when_empty_and_when_full(workspace, address, page):
    page.set_viewport_size({"width": 360, "height": 700})
    for more in ([], ["entities/new:1", "documents/long"]):
        for name in PAGES + more:
            page.goto("about:blank")
            page.goto(f"{address}/#/{name}")
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 360, name
        workspace.ingest([doc("long", f"[{'Zorvex' * 30}|ORG] grew."), *stream(3)])
