"""The answers as files, opened with the tools that users open them with."""

import csv
import json
import zipfile
from xml.etree import ElementTree

import networkx as nx
import openpyxl
import pyarrow.parquet as pq
import pytest

from streamer import InputError
from streamer.exports import workbook
from tests.support import doc, read_lines, run

HIT = ["doc_id", "time", "entity_id", "title", "type", "source", "mentions", "confidence", "quote"]
SVG = "{http://www.w3.org/2000/svg}"


def sheet_of(path):
    header, *rows = openpyxl.load_workbook(path).active.rows
    return [{name.value: cell for name, cell in zip(header, row, strict=True)} for row in rows]


def test_hits_have_the_other_fields_of_both_in_every_format(reported, tmp_path):
    options = {"entity": "lima", "from_date": "2026-03-02", "to_date": "2026-03-03"}
    for suffix in ("jsonl", "csv", "parquet", "xlsx"):
        reported.export("hits", tmp_path / f"hits.{suffix}", **options)
    rows = list(reported.rows("hits", **options))
    others = ["description", "risk", "entity_source", "document_title", "copies", "code"]
    assert list(rows[0]) == HIT + others
    assert [rows[0][name] for name in others[1:]] == ["high", "list", "=SUM(A1)", 3, "007"]
    assert read_lines(tmp_path / "hits.jsonl") == rows
    assert [{name: cell.value for name, cell in row.items()} for row in sheet_of(tmp_path / "hits.xlsx")] == rows
    sheet = openpyxl.load_workbook(tmp_path / "hits.xlsx")["hits"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet.row_dimensions[2].height) == ("A2", "A1:O3", 15)
    table = pq.read_table(tmp_path / "hits.parquet")
    assert table.equals(reported.table("hits", **options))
    assert (table["copies"].to_pylist(), table["code"].to_pylist()) == ([3.0, 1.5], ["007", "7"])
    with (tmp_path / "hits.csv").open(newline="") as file:
        assert [row["document_title"] for row in csv.DictReader(file)] == ["'=SUM(A1)", ""]


def test_a_hit_in_a_pdf_has_the_page_of_its_quote(workspace):
    workspace.ingest([doc("a.pdf", "[Oslo].\n\n[Lima].", page_starts=[0, 7])])
    assert [(row["page"], "page_starts" in row) for row in workspace.rows("hits")] == [(1, False), (2, False)]


def test_text_stays_text_in_a_workbook(workspace, tmp_path, caplog):
    fields = {"=header": "#N/A", "long": "😀" * 20_000, "card": 12345678901234567, "bell": "a\x07b", "x": "_x0041_"}
    workspace.ingest([doc("007", "=[Oslo]+1", **fields)])
    workspace.export("hits", tmp_path / "hits.xlsx")
    (row,) = sheet_of(tmp_path / "hits.xlsx")
    expected = {"doc_id": "007", "quote": "=Oslo+1", "=header": "#N/A", "card": "12345678901234567", "bell": "a\ufffdb"}
    assert {name: (row[name].value, row[name].data_type) for name in expected} == {
        k: (v, "s") for k, v in expected.items()
    }
    assert row["long"].value == "😀" * 16_383 + "…" and "cut to Excel's" in caplog.text
    with zipfile.ZipFile(tmp_path / "hits.xlsx") as archive:
        parts = b"".join(map(archive.read, archive.namelist()))
    assert b"<f>" not in parts and b"_x005F_x0041_" in parts


def test_more_rows_than_a_workbook_holds_leave_no_file(reported, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    with pytest.raises(InputError, match="3 rows at most"):
        reported.export("hits", tmp_path / "hits.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_graphml_opens_in_networkx_with_the_edges_of_the_table(reported, tmp_path):
    reported.export("graph", tmp_path / "graph.graphml", from_date="2026-03")
    graph = nx.read_graphml(tmp_path / "graph.graphml")
    edges = [(row["source"], row["target"], row["weight"]) for row in reported.rows("graph", from_date="2026-03")]
    assert not graph.is_directed() and len(edges) == graph.number_of_edges() == 3
    assert [graph[one][other]["weight"] for one, other, _ in edges] == [weight for _, _, weight in edges] == [3, 2, 1]
    assert graph.nodes["oslo"] == {"label": "Oslo", "type": "LOC", "source": "kb", "documents": 2}


def test_names_stay_text_in_a_graph_and_its_picture(workspace, tmp_path):
    workspace.export("graph", tmp_path / "empty.svg")
    assert "No two entities" in "".join(ElementTree.parse(tmp_path / "empty.svg").getroot().itertext())
    workspace.ingest([doc("a", "[<script>&\x07 Labs|ORG] is in [Oslo].")])
    for name in ("graph.svg", "graph.graphml"):
        workspace.export("graph", tmp_path / name)
    labels = ["<script>&\ufffd Labs", "Oslo"]
    assert [label for _, label in nx.read_graphml(tmp_path / "graph.graphml").nodes(data="label")] == labels
    picture = ElementTree.parse(tmp_path / "graph.svg")
    assert set(labels) < {text.text for text in picture.iter(f"{SVG}text")}
    assert len(list(picture.iter(f"{SVG}path"))) == 1


def test_stored_rows_are_filtered_by_their_mentions(reported):
    def column(kind, name, **options):
        return [row[name] for row in reported.rows(kind, **options)]

    assert column("mentions", "title", document="mar2") == ["Quilbran Foods", "Lima"]
    assert column("decisions", "doc_id", entity="quilbran foods") == ["mar1", "mar2", "mar4"]
    assert column("documents", "id", entity="oslo", from_date="2026-02") == ["mar1", "mar3"]
    assert column("documents", "id", from_date="2026-03-04") == ["mar3", "mar4"]
    assert column("entities", "first_seen", source="new") == ["2026-01-10", "2026-03-02"]
    assert column("entities", "id", to_date="2026-01", limit=1) == ["new:1"]
    assert column("hits", "doc_id", entity="rotterdam") == []


def test_an_entity_is_named_by_its_title_or_else_by_a_spelling(workspace, caplog):
    workspace.ingest([doc("a", "[Tigerstaden|LOC] and [Lima|LOC]"), doc("b", "[Zorvex Labs|ORG] left [Bergen|LOC].")])
    for mention_id, target in ((1, "oslo"), (2, "bergen")):
        workspace.correct("relink", mention_ids=[mention_id], target=target)
    workspace.correct("rename", entity="new:2", title="Lima")
    assert [row["entity_id"] for row in workspace.rows("hits", entity=" tigerstaden")] == ["oslo"]
    assert [row["entity_id"] for row in workspace.rows("hits", entity="LIMA")] == ["new:2"]
    assert caplog.messages == ["'LIMA' is the title of new:2. It is also a spelling of: bergen"]


def test_hits_since_a_change_and_above_a_confidence(workspace):
    workspace.ingest([doc("untouched", "[Lisbon]"), doc("a", "[Oslo] and [Zorvex Labs|ORG]")])
    seq = workspace.status()["seq"]
    workspace.ingest([doc("b", "[Lima]")])
    workspace.correct("merge", source="new:1", target="bergen")
    assert [row["title"] for row in workspace.rows("hits", since=seq)] == ["Oslo", "Bergen", "Lima"]
    assert [row["title"] for row in workspace.rows("hits", entity="new:1")] == ["Bergen"]
    rows = list(workspace.rows("hits"))
    surest = max(row["confidence"] for row in rows)
    assert rows != list(workspace.rows("hits", min_confidence=surest)) == [r for r in rows if r["confidence"] == surest]


@pytest.mark.parametrize(
    ("kind", "file", "options", "cause"),
    [
        ("hits", "out.graphml", {}, r"\.csv or \.xlsx"),
        ("hits", "out.csv", {"entity": "Olso"}, "no entity has the id 'Olso'"),
        ("graph", "out.svg", {"document": "nowhere"}, "no document 'nowhere'"),
        ("changes", "out.csv", {"source": "kb"}, "cannot be filtered"),
        ("trending", "out.csv", {"since": 3}, "by dates"),
        ("trends", "out.csv", {}, "the exports are hits, trending"),
    ],
)
def test_a_bad_request_names_its_cause(reported, tmp_path, kind, file, options, cause):
    with pytest.raises(InputError, match=cause):
        reported.export(kind, tmp_path / file, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("trends", {}, "the exports are hits, trending"),
        ("hits", {"from_date": "soon"}, "no date"),
        ("hits", {"entity": "Olso"}, "no entity has the id 'Olso'"),
        ("hits", {"limit": "5"}, "number of rows"),
        ("mentions", {"document": "nowhere"}, "no document 'nowhere'"),
        ("mentions", {"since": "yesterday"}, "seq of a change"),
        ("bad-records", {"since": 3}, "not in the change log"),
        ("trending", {"document": "feb"}, "by one document"),
    ],
)
def test_rows_refuses_a_bad_argument_before_it_is_iterated(reported, kind, options, cause):
    with pytest.raises(InputError, match=cause):
        reported.rows(kind, **options)


def test_rows_are_those_of_the_moment_at_which_the_first_is_asked_for(workspace):
    rows = workspace.rows("mentions", since=0)
    workspace.ingest([doc("a", "[Oslo] and [Lima]")])
    assert next(rows)["text"] == "Oslo"
    workspace.ingest([doc("b", "[Bergen]")])
    assert [row["text"] for row in rows] == ["Lima"]


def test_the_command_line_takes_the_filters(reported):
    filters = "--from", "2026-03", "--to", "2026-03-05", "--type", "ORG", "--source", "new", "--min-confidence", 0.01
    done = run("export", "trending", "-w", reported._folder.path, *filters)
    (row,) = map(json.loads, done.stdout.splitlines())
    assert [row[name] for name in ("title", "documents", "from", "to")] == [
        "Quilbran Foods",
        2,
        "2026-03-01",
        "2026-03-05",
    ]
    assert "no date, and so are in no period: 1." in done.stderr
