import json
import re
import subprocess
from itertools import product

import httpx
import pytest
from playwright.sync_api import expect

from jobs.metrics import Metrics
from jobs.web.server import serving
from streamer import Workspace
from tests.support import ROOT, STREAMER, doc, entities, ids, stream, wait_for, write_lines
from tests.tiny_models import save_bert

PAGES = [
    "",
    "review",
    "teach",
    "entities",
    "entities?sort=title",
    "hits",
    "graph",
    "documents",
    "documents?q=grew",
    "corrections",
    "link",
]
# For each element: whether its top and its bottom are on the screen, with nothing over them.
IN_SIGHT = """(elements) => elements.map((element) => {
    const { left, width, top, bottom } = element.getBoundingClientRect();
    return [top + 1, bottom - 1].every((y) => element.contains(document.elementFromPoint(left + width / 2, y)));
})"""
# Where some words of an element's first text node begin and end on the screen, and the middle of their line.
EDGES = """({ firstChild }, words) => {
    const [range, start] = [new Range(), firstChild.data.indexOf(words)];
    range.setStart(firstChild, start);
    range.setEnd(firstChild, start + words.length);
    const { left, right, top, bottom } = range.getBoundingClientRect();
    return [left, right, (top + bottom) / 2];
}"""


@pytest.fixture
def ingestion(workspace, tmp_path):
    """The address of a running `streamer ingest` that takes posted documents."""
    log = tmp_path / "log"
    command = [*STREAMER, "ingest", "--workspace", str(tmp_path / "ws"), "--engine", "ray", "--port", "0"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file, cwd=ROOT) as process:
        try:
            yield wait_for(lambda: re.search(r"http://\S+:\d+", log.read_text()))[0]
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


def dated(documents):
    return [each | {"time": f"2024-03-{1 + 3 * at:02}"} for at, each in enumerate(documents)]


def doubt_all(workspace):
    with workspace._folder.connect(write=True) as database:
        database.execute("UPDATE mentions SET confidence = 0.5")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_merge_a_split_an_undo_and_a_mark_during_an_ingestion_on_ray(workspace, ingestion, page):
    def post(documents):
        httpx.post(f"{ingestion}/api/documents", json=documents, trust_env=False).raise_for_status()

    others = stream(9)
    page.goto(ingestion)
    expect(page.get_by_text("No batch yet")).to_be_visible()
    post([doc("firm", "[Norvale Cables|ORG] opened a depot."), doc("brand", "Ferries run on [Wattara|ORG].")])
    expect(page.get_by_role("link", name="2 documents")).to_be_visible()
    expect(page.get_by_text("Batch 2:")).to_have_count(5)
    firm, brand = ids(workspace)

    page.get_by_role("link", name="Entities", exact=True).click()
    page.get_by_role("link", name="Wattara").click()
    press(page, "Merge into…")
    page.get_by_role("dialog").get_by_role("searchbox").fill("cables")
    post(others[:3])
    page.get_by_role("dialog").get_by_role("button", name="Norvale Cables").click()
    expect(page.get_by_text(f"{brand} now leads to")).to_be_visible()
    post([doc("later", "Shares of [Wattara|ORG] rose."), *others[3:6]])
    wait_for(lambda: ids(workspace, "Wattara") == [firm, firm])

    page.reload()
    page.locator("label", has_text="Shares of").get_by_role("checkbox").check()
    press(page, "Split off")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    part = ids(workspace, "Wattara")[1]
    assert part not in (firm, brand)

    post(others[6:])
    page.locator("li", has_text="Split 1 mention of “Wattara”").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("checkbox")).to_have_count(3)
    assert entities(workspace)[part]["merged_into"] == firm
    wait_for(lambda: workspace.status()["documents"] == 12)

    workspace.correct("mark", doc_id="firm", start=24, end=29, type="SITE")
    post([doc("firm", "Today [Norvale Cables|ORG] opened a depot.")])
    wait_for(lambda: [row["start"] for row in workspace.rows("mentions", document="firm")] == [6, 30])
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
    page.locator("aside").get_by_role("link", name="Oslo").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Oslo")
    page.go_back()
    expect(page.locator(".text mark.kb")).to_have_text(["Oslo", "Lisbon"])


def test_the_queue_is_answered_from_the_keyboard_and_a_conflict_is_shown(workspace, address, page):
    workspace.ingest([doc("a", "[Oslo|LOC] is cold. " + "[Lima|LOC] is far. " * 3)])
    doubt_all(workspace)
    others = [[entity_id, 0.002] for entity_id in ("bergen", "lisbon", "rotterdam", "norway")]
    with workspace._folder.connect(write=True) as database:
        database.execute("UPDATE chains SET reasons = json_set(reasons, '$.kb', json(?))", (json.dumps(others),))
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{address}/#/review")
    expect(page.locator(".options button")).to_have_count(4)
    for evidence_height in (0, 2000):
        page.locator(".sides").evaluate("(sides, height) => (sides.style.minHeight = `${height}px`)", evidence_height)
        assert page.locator(".options button, .answers .row button:enabled").evaluate_all(IN_SIGHT) == [True] * 9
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
        workspace.ingest([doc("long", f"[{'Zorvex' * 30}|ORG] grew."), *dated(stream(3))])


def test_undo_in_the_review_skips_an_answer_that_was_undone_elsewhere_and_asks_again(workspace, address, page):
    workspace.ingest([doc("a", "[Oslo|LOC]. " + "[Bergen|LOC]. " * 2 + "[Lima|LOC]. " * 3)])
    doubt_all(workspace)
    page.goto(f"{address}/#/review")
    for name, key in [("Lima", "s"), ("Bergen", "y"), ("Oslo", "y")]:
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        page.keyboard.press(key)
    press(page, "Ask the skipped ones again")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Lima")
    workspace.correct("undo", correction=2)
    page.keyboard.press("u")
    expect(page.get_by_role("status")).to_have_text("Undone: Confirmed 2 mentions of “Bergen” as Bergen")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Bergen")


def test_the_overview_shows_what_was_set_aside_and_a_batch_that_came_between_its_requests(workspace, address, page):
    workspace.ingest([{"id": "no text"}, {"id": "none either"}, doc("a", "[Oslo] is cold.")])
    stale = httpx.get(f"{address}/api/batches", trust_env=False).json()
    workspace.ingest([doc("b", "[Lima] is dry.")])
    page.route("**/api/batches*", lambda route: route.fulfill(json=stale), times=1)
    page.goto(address)
    expect(page.locator(".warning")).to_contain_text(["2 records set aside"])
    expect(page.locator(".warning li")).to_contain_text([next(workspace.rows("bad-records"))["reason"]])
    expect(page.get_by_text(f"Batch {workspace.status()['batches']}:")).to_have_count(5)


def test_a_split_does_what_the_page_says_and_a_refused_rename_keeps_the_typed_title(workspace, address, page):
    workspace.ingest([doc("a", "[Maria Keller|PER] scored. " * 3 + "[Maria Keller|PER] operated. " * 2)])
    page.goto(f"{address}/#/entities/new:1")
    press(page, "Rename")
    workspace.correct("rename", entity="new:1", title="Dr Keller")
    page.get_by_role("textbox").fill("Maria Keller (surgeon)")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("has meanwhile become “Dr Keller”")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Maria Keller (surgeon)")
    for box in page.get_by_role("checkbox").all()[:3]:
        box.check()
    expect(page.locator(".answers")).to_contain_text(
        "2 mentions, becomes a new entity with the title “Maria Keller (sur"
    )
    press(page, "Split off")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    expect(page.get_by_role("heading", level=1)).to_have_text("Maria Keller (surgeon)")
    expect(page.locator("section", has_text="History").locator("li")).to_contain_text(["Split 2 mentions of"])
    assert ids(workspace) == ["new:1"] * 3 + ["new:2"] * 2
    page.get_by_role("link", name="Corrections").click()
    expect(page.locator("main li")).to_contain_text(
        ["Split 2 mentions", "from “Dr Keller” to “Maria Keller (surgeon)”", "from “Maria Keller” to “Dr Keller”"]
    )


def test_a_tick_clears_a_large_change_is_counted_first_and_each_tab_keeps_its_name(workspace, address, page, client):
    def sign(tab, name):
        tab.goto(f"{address}/#/documents/..")
        tab.locator("#curator").click()
        tab.get_by_role("textbox").fill(name)
        press(tab, "Save")

    workspace.ingest([doc("..", "[Lima|LOC] and [Lima|LOC]. " + "[Oslo|LOC] is cold. " * 25)])
    sign(page, "Ann")
    sign(page.context.new_page(), "Bob")
    page.get_by_label("Also in other places").check()
    page.locator(".text mark").nth(2).click()
    press(page, "No entity")
    expect(page.locator(".text mark.none")).to_have_count(1)
    page.locator(".text mark").nth(3).click()
    page.get_by_label("Also in other places").check()
    press(page, "No entity")
    expect(page.get_by_role("dialog")).to_contain_text("Reject 24 mentions?")
    page.keyboard.press("Escape")
    assert [(done["by"], done["mentions"]) for done in client.get("/api/corrections").json()["items"]] == [("Ann", 1)]
    press(page, "Sign out")
    expect(page.locator("#curator")).to_have_text("Set your name")


def test_the_find_dialog_never_offers_the_results_of_an_earlier_query(workspace, address, page):
    workspace.ingest([doc("a", "[Bergen|LOC] is wet.")])
    workspace.correct("relink", mention_ids=[1], target="oslo")
    page.goto(f"{address}/#/documents/a")
    held = []
    page.route("**/api/entities?q=lima", lambda route: held.append(route))
    for leave in ("Escape", "Enter"):
        press(page, "Relink to…")
        expect(page.locator(".choice").first).to_contain_text("Bergen")
        with page.expect_request("**/api/entities?q=lima"):
            page.get_by_role("searchbox").fill("lima")
        for _ in range(2):
            page.keyboard.press("Enter")
        expect(page.get_by_text("Searching…")).to_be_visible()
        wait_for(lambda: page.title() and held).pop().continue_()
        expect(page.locator(".choice").first).to_contain_text("Lima")
        page.keyboard.press("Enter")
        page.keyboard.press(leave)
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("aside").get_by_role("link").first).to_have_text("Lima")


def test_a_nested_mention_is_outlined_whole_and_its_reasons_stay_in_view_on_a_phone(workspace, address, page):
    spans = [{"start": 0, "end": 19}, {"start": 0, "end": 13}, {"start": 8, "end": 13}]
    text = "Bank of China Tower. " + "It is tall. " * 300
    workspace.ingest([{"id": "a", "text": text, "mentions": spans, "page_starts": [0, 5], "desk": "north"}])
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto(f"{address}/#/documents/a?mention=1")
    for name in ("Bank of China", "Bank of China Tower", "China"):
        expect(page.locator("mark.chosen")).to_have_text(name)
        page.keyboard.press("ArrowRight" if name != "China" else "Shift")
    expect(page.locator("aside").get_by_text("page 2")).to_be_in_viewport()
    expect(page.locator("main .fields")).to_have_text("desk: north")
    assert page.locator("aside").text_content().count("%") == 1


def test_mentions_are_marked_by_selecting_and_from_the_keyboard(workspace, address, page):
    def expect_marks(*texts):
        expect(page.locator(".text mark")).to_have_text(texts)

    markup = "<img src=x>"
    text = f"\U0001f389\U0001f469\u200d\U0001f4bb Skarven left.\r\n[Zorvex|PER] Labs owns {markup} and {markup}."
    workspace.ingest([doc("a", text)])
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{address}/#/documents/a")
    left, right, y = page.locator(".text").evaluate(EDGES, " Skarven ")
    page.mouse.move(left, y)
    page.mouse.down()
    page.mouse.move(right, y)
    page.mouse.up()
    page.locator(".mark-selection").click()
    page.keyboard.type("<b>ship</b>\n")
    expect_marks("Skarven", "Zorvex")
    expect(page.locator("aside")).to_contain_text("<b>ship</b> · found by a person")

    page.keyboard.press("ArrowRight")
    page.keyboard.type("e labz")
    expect(page.get_by_role("dialog")).to_contain_text("The text does not have these words")
    page.keyboard.press("Enter")
    page.keyboard.press("Backspace")
    page.keyboard.type("s")
    page.keyboard.press("Tab")
    page.keyboard.type("ORG")
    expect(page.get_by_role("dialog")).to_contain_text("It replaces “Zorvex” (PER).")
    page.keyboard.press("Enter")
    expect_marks("Skarven", "Zorvex Labs")

    page.keyboard.type(f"m{markup}")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("dialog")).to_contain_text("Place 2 of 2")
    assert (page.locator("dialog img").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 360)
    press(page, "Mark and choose its entity…")
    page.get_by_role("searchbox").fill("lima")
    page.locator(".choice", has_text="Lima").first.click()
    expect_marks("Skarven", "Zorvex Labs", markup)
    assert [(row["start"], row["type"], row["title"]) for row in workspace.rows("mentions")] == [
        (5, "<b>ship</b>", "Skarven"),
        (20, "ORG", "Zorvex Labs"),
        (53, None, "Lima"),
    ]

    page.get_by_role("link", name="Corrections").click()
    mended = page.locator("main li", has_text="Marked “Zorvex Labs” (ORG) in a, in place of “Zorvex” (PER)")
    mended.get_by_role("button", name="Undo").click()
    expect(page.locator("main li").first).to_contain_text("Undid correction 2: Marked “Zorvex Labs”")
    page.go_back()
    expect_marks("Skarven", "Zorvex", markup)


def test_from_trends_to_an_entity_its_hits_and_back_to_the_same_place(workspace, address, page):
    late = [doc(f"late{at}", "[Wattara|ORG] came to [Oslo|LOC].", time="2024-04-20") for at in range(3)]
    workspace.ingest([*dated(stream(10)), *late])
    page.goto(f"{address}/#/entities")
    expect(page.locator("main li").first).to_contain_text("Wattara")
    page.get_by_role("link", name="Wattara").click()
    expect(page.locator("figure")).to_contain_text("mentions 3")
    expect(page.locator("section", has_text="Appears with").locator("li")).to_have_text(["Oslo KB3 documents"])
    page.get_by_role("link", name="As a graph").click()
    expect(page.locator(".graph text")).to_have_text(["Wattara", "Oslo"])
    with page.expect_download() as saved:
        press(page, "Save as .csv")
    assert "oslo,3,Wattara,Oslo" in saved.value.path().read_text()

    page.goto(f"{address}/#/hits")
    press(page, "Show more")
    page.locator(".hit").nth(30).get_by_role("link").last.click()
    expect(page.locator("mark.chosen")).to_be_visible()
    page.go_back()
    expect(page.locator(".hit").nth(30)).to_be_in_viewport()
    page.get_by_label("From").fill("2024-04-01")
    page.get_by_label("Which KB").select_option("kb")
    expect(page.locator(".hit b")).to_have_text(["Oslo"] * 3)

    page.get_by_role("link", name="Documents").click()
    page.get_by_role("searchbox").fill("wattara came")
    expect(page.locator("mark.found")).to_have_text(["Wattara", "came"] * 3)


def test_a_search_on_a_kb_of_30000_entities_finds_all_the_smiths(tmp_path, page):
    stems = ["".join(parts).title() for parts in product(["zor", "vex", "quil", "bran", "tav", "mox"], repeat=3)]
    names = [f"{first} {last}" for last in ("Smith", *stems[:149]) for first in stems[:200]]
    kb = [{"id": f"e{number}", "title": name, "risk": "low"} for number, name in enumerate(names)]
    settings = {"encoder": str(save_bert(tmp_path / "encoder"))}
    workspace = Workspace.open(tmp_path / "ws", kb=write_lines(tmp_path / "kb.jsonl", kb), settings=settings)
    workspace.ingest([doc("a", f"[{names[77]}|PER] spoke.")])
    workspace.correct("relink", mention_ids=[1], target="e77")
    with serving(0, Metrics(), tmp_path / "ws") as address:
        page.goto(f"{address}/#/entities?q=smith")
        for shown in range(20, 200, 20):
            expect(page.locator("main li")).to_have_count(shown)
            press(page, "Show more")
        expect(page.locator("main li")).to_have_count(200)
        assert sorted(page.locator("main li b").all_text_contents()) == sorted(names[:200])
        page.locator("main li a").first.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(names[77])
        expect(page.locator(".fields")).to_have_text("risk: low")
