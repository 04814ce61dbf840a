import csv
import gc
import gzip
import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from streamer import InputError, StreamerError, Workspace
from streamer.workspace.client import send
from streamer.workspace.commands.configure import Promote
from tests.support import EXPORTS, KB, doc, entities, exports, ids, read_lines, stream, write_lines


def test_importing_and_help_load_neither_torch_nor_ray():
    check = "import sys, streamer, jobs.cli; streamer.Workspace; print({'torch', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_empty_texts_are_documents_without_mentions(workspace):
    summary = workspace.ingest(
        {"id": str(at), "text": text} for at, text in enumerate(["Oslo is cold.", "", " \n", "Lima is dry."])
    )
    assert summary.documents == len(list(workspace.rows("documents"))) == 4
    assert [(row["doc_id"], row["text"], row["tagger_version"]) for row in workspace.rows("mentions")] == [
        ("0", "Oslo", 0),
        ("3", "Lima", 0),
    ]


def test_a_folder_of_text_files_keeps_its_line_ends(workspace, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_bytes(b"News\r\nZorvex Labs grew.")
    workspace.ingest(tmp_path / "in")
    assert [(row["start"], row["end"], row["text"]) for row in workspace.rows("mentions")] == [(6, 17, "Zorvex Labs")]


def test_bad_records_are_kept_with_file_line_and_reason_and_the_rest_goes_on(workspace, tmp_path):
    lines = [
        json.dumps(doc("a", "[Oslo] is cold.")),
        '{"id": "b", "text": "\\ud83d Lima", "mentions": [{"start": 2, "end": 6}]}',
        '{"id": "c", "text": ',
        json.dumps({"id": "d", "text": "short", "mentions": [{"start": 0, "end": 99}]}),
        json.dumps(doc("e", "[Bergen] is wet.")),
    ]
    path = tmp_path / "in.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(lines).encode()))
    assert workspace.ingest(path).set_aside == 2
    assert ids(workspace) == ["oslo", "lima", "bergen"]
    bad = list(workspace.rows("bad-records"))
    assert [(row["file"], row["line"], row["raw"].strip()) for row in bad] == [
        (str(path), 3, lines[2].strip()),
        (str(path), 4, lines[3]),
    ]
    assert "JSON" in bad[0]["reason"]
    assert "99" in bad[1]["reason"]


def test_gold_ids_change_nothing_that_is_exported(tmp_path, kb_file):
    labelled = stream(30)
    bare = [each | {"mentions": [m | {"entity_id": None} for m in each["mentions"]]} for each in labelled]
    workspaces = [Workspace.open(tmp_path / name, kb=kb_file, settings={"batch_size": 7}) for name in "ab"]
    workspaces[0].ingest(labelled)
    workspaces[1].ingest(bare)
    assert workspaces[1].ingest(labelled).skipped == 30
    assert exports(workspaces[0]) == exports(workspaces[1])


def test_detect_ignores_given_mentions(workspace):
    workspace.ingest([doc("a", "Oslo is [cold].")], detect=True)
    assert [row["text"] for row in workspace.rows("mentions")] == ["Oslo"]


@pytest.mark.parametrize("size", [1, 10])
def test_a_document_sent_again_is_skipped_and_a_changed_one_replaces_it(tmp_path, kb_file, size):
    workspace = Workspace.open(tmp_path / "ws", kb=kb_file, settings={"batch_size": size})
    first = doc("a", "[Zorvex Labs] and [Quilbran Foods] are in [Oslo].")
    summary = workspace.ingest([first, first])
    before = exports(workspace)
    assert (summary.documents, summary.skipped, len(before["mentions"])) == (1, 1, 3)
    assert workspace.ingest([first]).skipped == 1
    assert exports(workspace) == before

    workspace.ingest([doc("a", "[Zorvex Labs] is in [Lima].")])
    assert ids(workspace) == ["new:1", "lima"]
    assert {key: (row["status"], row["mentions"]) for key, row in entities(workspace).items()} == {
        "new:1": ("provisional", 1),
        "new:2": ("removed", 0),
        "oslo": ("confirmed", 0),
        "lima": ("confirmed", 1),
    }
    workspace.ingest([doc("b", "[Quilbran Foods] is back.")])
    assert ids(workspace, "Quilbran Foods") == ["new:3"]


def test_a_file_is_read_again_once_another_has_replaced_its_documents(workspace, tmp_path):
    old, new = (write_lines(tmp_path / f"{city}.jsonl", [doc("a", f"[{city}] is far.")]) for city in ("Oslo", "Lima"))
    seen = []
    for path in (old, new, old):
        workspace.ingest(path)
        seen += ids(workspace)
    assert seen == ["oslo", "lima", "oslo"]


def test_an_export_and_the_changes_since_give_a_later_export(workspace):
    documents = stream(24)
    workspace.ingest(documents[:12])
    state = {row["mention_id"]: row["entity_id"] for row in workspace.rows("mentions")}
    rows = {row["id"]: row for row in workspace.rows("entities")}
    seq = workspace.status()["seq"]
    workspace.ingest([*documents[12:], doc("d0", "Only [Lima] is left.")])
    workspace.forget("d3", "d20")
    for change in workspace.rows("changes", since=seq):
        for mention_id in change["mention_ids"]:
            assert state.pop(mention_id, None) == change["from"]
            if change["kind"] not in ("withdraw", "forget"):
                state[mention_id] = change["to"]
    assert state == {row["mention_id"]: row["entity_id"] for row in workspace.rows("mentions")}
    assert rows | {row["id"]: row for row in workspace.rows("entities", since=seq)} == entities(workspace)
    assert {row["id"] for row in workspace.rows("documents", since=seq)} == {f"d{at}" for at in (0, *range(12, 24))} - {
        "d20"
    }


@pytest.mark.parametrize("kind", EXPORTS)
def test_the_three_file_formats_hold_the_same_rows(workspace, tmp_path, kind):
    workspace.ingest([doc("007", '[=Zorvex\u2028"Labs"] left [Oslo].', time="2026-01-05", desk={"name": "port"})])
    for suffix in ("jsonl", "parquet", "csv"):
        assert workspace.export(kind, tmp_path / f"out.{suffix}") == workspace.status()["seq"]
    rows = list(workspace.rows(kind))
    assert read_lines(tmp_path / "out.jsonl") == rows
    table = pq.read_table(tmp_path / "out.parquet").to_pylist()
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        cells = list(csv.DictReader(file))
    assert [list(row) for row in cells] == [list(row) for row in table]
    assert not any(cell.startswith("=") for row in cells for cell in row.values())
    if kind == "documents":
        assert rows[0]["desk"] == json.loads(table[0]["extra"])["desk"] == {"name": "port"}
    else:
        assert table == rows


def test_the_workspace_remembers_its_kb_and_refuses_another(workspace, tmp_path):
    same = tmp_path / "same.jsonl.gz"
    same.write_bytes(gzip.compress("\n".join(map(json.dumps, KB)).encode()))
    Workspace.open(tmp_path / "ws", kb=same)
    with pytest.raises(InputError, match="kb sync"):
        Workspace.open(tmp_path / "ws", kb=write_lines(tmp_path / "other.jsonl", KB[1:]))
    assert Workspace.open(tmp_path / "ws").ingest([doc("a", "[Oslo]")]).linked == 1
    assert workspace.status()["settings"]["batch_size"] == 1


@pytest.mark.parametrize(
    ("kb", "settings", "cause"),
    [
        ([KB[0], KB[0]], {}, "oslo"),
        ([{"id": "new:1", "title": "X"}], {}, "new:"),
        (KB, {"batch_size": 0}, "batch_size = 0"),
        (KB, {"batchsize": 4}, "did you mean 'batch_size'"),
        (KB, {"preset": "paper"}, "streamer fit"),
        (KB, {"tagger": "./nowhere"}, "nowhere"),
    ],
)
def test_a_bad_kb_or_setting_is_refused_before_anything_is_made(tmp_path, kb, settings, cause):
    with pytest.raises(InputError, match=cause):
        Workspace.open(tmp_path / "ws", kb=write_lines(tmp_path / "kb.jsonl", kb), settings=settings)
    assert not (tmp_path / "ws").exists()


def test_the_encoder_of_a_workspace_cannot_change(workspace, tmp_path, downloaded):
    with pytest.raises(InputError, match="needs a new workspace"):
        Workspace.open(tmp_path / "ws", settings={"encoder": downloaded["tagger"]})


def test_a_workspace_of_a_newer_format_is_refused(workspace, tmp_path):
    with workspace._folder.connect(write=True) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StreamerError, match=r"format 99.*upgrade"):
        workspace.status()


def test_reading_a_folder_again_keeps_the_last_version_with_its_decisions(workspace, tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_lines(folder / "1.jsonl", [doc("a", "[Bergen|LOC] is wet.")])
    write_lines(folder / "2.jsonl", [doc("a", "[Tigerstaden|LOC] is cold.")])
    workspace.ingest(folder)
    workspace.correct("merge", source="new:1", target="oslo")
    write_lines(folder / "3.jsonl", [doc("b", "[Lima|LOC] is dry.")])
    summary = workspace.ingest(folder)
    assert (summary.documents, summary.skipped, ids(workspace)) == (1, 2, ["oslo", "lima"])


def test_a_new_workspace_overwrites_no_file(tmp_path):
    (tmp_path / "kb.arrow").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        Workspace.open(tmp_path)
    assert (tmp_path / "kb.arrow").read_text() == "mine"


def test_a_blank_mention_is_set_aside_and_any_since_will_do(workspace):
    assert workspace.ingest([doc("a", "Oslo[ ]is cold.")]).set_aside == 1
    assert list(workspace.rows("changes", since=10**20)) == []


def test_a_tagger_that_was_rolled_back_can_be_named_again(workspace, downloaded, tmp_path):
    named = {"tagger": str(downloaded["tagger"])}
    Workspace.open(tmp_path / "ws", settings=named)
    send(workspace._folder, Promote(model="tagger"))
    assert Workspace.open(tmp_path / "ws", settings=named).status()["tagger_version"] == 2


def test_a_file_is_read_again_once_a_record_has_replaced_its_document(workspace, tmp_path):
    file = write_lines(tmp_path / "in.jsonl", [doc("a", "[Oslo] is cold.")])
    workspace.ingest(file)
    workspace.ingest([doc("a", "[Lima] is dry.")])
    workspace.ingest(file)
    assert ids(workspace) == ["oslo"]


def test_ingestion_leaves_the_garbage_collector_as_it_was(workspace):
    before, during = gc.get_threshold(), []

    def documents():
        yield doc("d", "[Oslo|LOC] is cold.")
        during.append(gc.get_threshold())

    workspace.ingest(documents())
    assert during[0] > before == gc.get_threshold()
