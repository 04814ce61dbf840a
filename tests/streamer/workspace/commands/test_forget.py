import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from jobs.cli import app
from streamer import InputError, StreamerError
from streamer.pipeline.loop import sole_ingestion
from streamer.records import BadRecord, Document
from streamer.store import zero_gaps
from streamer.store.corrections import CorrectionRow
from streamer.store.database import Database
from streamer.store.documents import add_document
from streamer.store.erasure import delete_bad_records
from streamer.store.intake import set_aside
from streamer.store.ledger import LINKER, Ledger
from streamer.store.migrations import create_schema
from streamer.store.record_index import copies_of
from streamer.workspace import forgetting
from streamer.workspace.commands import base, forget
from streamer.workspace.loader import Loader
from streamer.workspace.traces import find_traces
from tests.support import ROOT, doc, entities, exports, ids, stream, write_lines

SECRET = doc(
    "case-17", "[Wenzelgrat Xylander|PER] confided in [Nordhavn Cargo|ORG] about qwertzuiop. " * 40, note="asdfghjkl"
)
TRACES = [b"wenzelgrat", b"xylander", b"qwertzuiop", b"asdfghjkl", b"case-17"]


def traces(folder, needles=TRACES):
    contents = [path.read_bytes().lower() for path in folder.rglob("*") if path.is_file()]
    return [needle for needle in needles if any(needle.lower() in content for content in contents)]


def test_no_file_holds_a_forgotten_document_and_a_replay_does_not_bring_it_back(workspace, tmp_path):
    broken = SECRET | {"mentions": [{"start": -1, "end": 2}]}
    earlier = SECRET | {"text": SECRET["text"] + " An earlier version."}
    nameless = {name: value for name, value in broken.items() if name != "id"}
    workspace.ingest([earlier, nameless])
    records = [*stream(10), earlier, broken, SECRET, doc("other", "[Nordhavn Cargo|ORG] grew."), *stream(30)[10:]]
    workspace.ingest(write_lines(tmp_path / "in.jsonl", records))
    with workspace._folder.connect() as database:  # an open connection keeps the log file alive
        vector = Loader(workspace._folder, database).embedder.embed(["Wenzelgrat Xylander"]).tobytes()[:100]
        assert traces(tmp_path / "ws", [*TRACES, vector]) == [*TRACES, vector]
        person, firm = ids(workspace, "Wenzelgrat Xylander")[0], ids(workspace, "Nordhavn Cargo")[0]

        workspace.forget("case-17")
        assert traces(tmp_path / "ws", [*TRACES, vector]) == []
    assert (entities(workspace)[person]["status"], entities(workspace)[person]["title"]) == ("removed", "")
    assert (entities(workspace)[firm]["title"], entities(workspace)[firm]["mentions"]) == ("Nordhavn Cargo", 1)

    assert workspace.ingest(records).documents == 0
    assert traces(tmp_path / "ws") == []


def test_forgetting_spares_the_titles_of_other_entities_and_shows_in_an_export_since(workspace):
    names = ["Countess Lovelace|PER", "Quilbran Foods|ORG", "Voltara|ORG"]
    workspace.ingest([doc("kept", f"[{names[0]}] wrote."), doc("gone", f"[{names[1]}] met [{names[2]}] in Canada.")])
    workspace.correct("rename", entity="new:1", title="Ada")
    workspace.correct("merge", source="new:2", target="new:3")
    copy, seq = entities(workspace), workspace.status()["seq"]
    workspace.forget("gone")
    assert copy | {row["id"]: row for row in workspace.rows("entities", since=seq)} == entities(workspace)
    assert [row["title"] for row in workspace.rows("entities")] == ["Ada", "", ""]


def test_a_title_goes_with_its_document_after_merges_and_after_the_document_was_replaced(workspace):
    names = {"gone": "Quilbran Foods", "second": "Voltara", "third": "Nordhavn Cargo", "replaced": "Zorvex"}
    workspace.ingest([doc(key, f"[{name}|ORG], or {key}-title, grew.") for key, name in names.items()])
    first, second, third, replaced = (ids(workspace, name)[0] for name in names.values())
    for entity, title in ((first, "gone-title"), (first, "third-title"), (replaced, "replaced-title")):
        workspace.correct("rename", entity=entity, title=title)
    workspace.correct("merge", source=first, target=second)
    workspace.correct("merge", source=second, target=third)
    workspace.ingest([doc("replaced", "Nothing.")])
    workspace.forget("gone", "replaced")
    assert traces(workspace._folder.path, [b"gone-title", b"replaced-title"]) == []
    with workspace._folder.connect() as database:
        assert database.column("SELECT title FROM corrections WHERE title NOT NULL") == ["third-title"]


def test_an_unknown_id_is_an_error_but_the_others_are_forgotten(workspace):
    workspace.ingest([SECRET])
    with pytest.raises(InputError, match="no document 'case-71'; the others are forgotten"):
        workspace.forget("case-71", "case-17")
    workspace.forget("case-17")
    assert workspace.status()["documents"] == 0


def test_a_reader_in_the_way_is_reported_and_a_second_try_finishes(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(forgetting, "_READER_SECONDS", 0)
    workspace.ingest([SECRET])
    reader = workspace.rows("mentions")
    next(reader)
    with pytest.raises(StreamerError, match="a reader"):
        workspace.forget("case-17")
    reader.close()
    workspace.forget("case-17")
    assert traces(tmp_path / "ws") == []


def test_an_unknown_id_alone_costs_no_checkpoint(workspace):
    workspace._folder.checkpoints.mkdir()
    with pytest.raises(InputError, match="no document 'typo'"):
        workspace.forget("typo")
    assert workspace._folder.checkpoints.exists()


OPENING = "By order of the harbour master of Nordhavn, dated the first of May, "
OWN = OPENING + 'the "Skarven" stays in Tromsø, and its master goes to 東京 😀 at once.'
WHOLE = json.dumps({"text": OWN})


@pytest.mark.parametrize(
    ("raw", "erased"),
    [
        (WHOLE[:-1] + ", oops}", True),
        (json.dumps({"text": OWN}, ensure_ascii=False)[:-1], True),
        (f'{{"text": "{OWN}"}}', True),  # its quotes are not escaped
        ('"' + OWN.replace('"', '""') + '",too,many', True),
        (WHOLE[:30], True),
        (WHOLE[: WHOLE.index("\\u00f8") + 4], True),
        (WHOLE[: WHOLE.index("\\ude00") + 3], True),
        (json.dumps({"text": OPENING + "all ferries may sail."})[:-1], False),
        (WHOLE[:16], False),
    ],
)
def test_a_bad_record_without_an_id_is_a_copy_if_it_holds_the_text_or_breaks_off_in_it(raw, erased):
    with Database.connect(":memory:", write=True) as database:
        create_schema(database)
        add_document(database, Document(id="own", text=OWN), "", 1, None)
        set_aside(database, [BadRecord("in.jsonl", 1, "broken", raw)])
        assert bool(find_traces(None, database, "own").bad_records) == erased


def test_the_index_finds_a_copy_wherever_it_starts_and_breaks_off_and_goes_with_it():
    long = "".join(f"{number}ø" for number in range(100))
    with Database.connect(":memory:", write=True) as database:
        create_schema(database)
        for text in (long[:12], long[:23], long):
            whole = [f"{'x' * before} {text} and more" for before in range(6)]
            cut = [f"text: {text[:end]}" for end in range(12, len(text))]
            records = [BadRecord("in.jsonl", 1, "broken", raw) for raw in (*whole, *cut)]
            set_aside(database, records * 2)
            copies = copies_of(database, text)
            assert len(copies) == len(records)
            delete_bad_records(database, copies)
            assert not database.value("SELECT count(*) FROM bad_record_codes")


def test_the_cost_of_a_document_does_not_grow_with_the_titles_and_bad_records_of_others():
    footer = " Sent from the harbour office."

    def instructions(others):
        with Database.connect(":memory:", write=True) as database:
            create_schema(database)
            context = SimpleNamespace(db=database, ledger=Ledger(database), folder=None, find=None)
            for doc_id, text in (("earlier", "Short."), ("own", OWN + footer)):
                add_document(database, Document(id=doc_id, text=text), "", 1, None)
            for number in range(others):
                set_aside(database, [BadRecord("in.jsonl", number, "broken", f"{OPENING} ferry {number}.{footer}")])
                entity, rename = context.ledger.issue(), CorrectionRow.add(database, "rename", LINKER)
                database.execute("UPDATE entities SET mentions = ? WHERE id = ?", (number % 2, entity))
                rename.describe("rename", entity, entity)
                rename.set_title(f"Ferry {number}")
            forget._erase(context, LINKER, "earlier")  # with the titles of the empty entities, once
            counted = []
            database.connection.set_progress_handler(lambda: counted.append(1), 1)
            assert forget._erase(context, LINKER, "own")
            return len(counted)

    assert instructions(400) < 1.1 * instructions(40)


def test_a_dry_run_says_what_would_go_and_takes_no_lock(workspace, tmp_path):
    workspace.ingest([SECRET, SECRET | {"mentions": 7}, doc("other", "[Nordhavn Cargo|ORG] grew.")])
    before = exports(workspace)
    with workspace._folder.lock("writer"):
        arguments = ["forget", "case-17", "--dry-run", "--workspace", str(tmp_path / "ws")]
        assert CliRunner().invoke(app, arguments).stdout.splitlines() == [
            "Nothing was changed. Forgetting 1 document would erase 80 mentions.",
            "It would also erase 1 new entity: Wenzelgrat Xylander (new:1)",
            "It would also erase 1 bad record.",
        ]
        with pytest.raises(InputError, match=r"no document 'typo'$"):
            workspace.forget("case-17", "typo", dry_run=True)
    assert exports(workspace) == before


def test_forgetting_copies_nothing_and_loads_no_index(workspace, monkeypatch):
    workspace.ingest([doc(f"long{number}", "", padding=f"{number} " * 400_000) for number in range(4)] + [SECRET])
    monkeypatch.setattr(base, "NewKb", None)
    logged, empty_log = [], Database.empty_log

    def measured(database, wait):
        logged.append(Path(f"{workspace._folder.database}-wal").stat().st_size)
        return empty_log(database, wait)

    monkeypatch.setattr(Database, "empty_log", measured)
    workspace.forget("case-17")
    assert 0 < max(logged) < workspace._folder.database.stat().st_size / 10
    assert traces(workspace._folder.path) == []


def test_many_documents_are_forgotten_in_steps_between_batches(workspace, monkeypatch):
    monkeypatch.setattr(forget, "_STEP_DOCUMENTS", 2)
    workspace.ingest([SECRET, *stream(3)])
    shown = []
    with sole_ingestion(workspace._folder), pytest.raises(InputError, match="no document 'typo'; the others"):
        doc_ids = ["d0", "d1", "case-17", "typo", "d2"]
        forgetting.forget(workspace._folder, doc_ids, progress=lambda *step: shown.append(step))
    assert shown[-1] == ("Forgetting", 4, 5)
    assert (workspace.status()["documents"], traces(workspace._folder.path)) == (0, [])


def test_ingestion_goes_on_while_an_erasure_is_held_up(workspace, monkeypatch):
    workspace.ingest([SECRET])
    with monkeypatch.context() as patch:
        patch.setattr(forgetting, "_READER_SECONDS", 0)
        patch.setattr(zero_gaps, "__file__", "missing.py")
        with pytest.raises(StreamerError, match=r"the documents are deleted, but .* could not be swept"):
            workspace.forget("case-17")
        assert workspace.ingest(stream(2)).documents == 2
        assert workspace.status()["erasing"]
    workspace.ingest(stream(3))
    assert not workspace.status()["erasing"]


KILLED = """
import os, sys, pathlib
from streamer.files.drafts import drafted
from streamer.files.leftovers import temporary_folder
with temporary_folder() as scratch, drafted(pathlib.Path(sys.argv[1])) as draft:
    draft.mkdir()
    for folder in (scratch, draft):
        (folder / "copy").write_text("qwertzuiop")
    print(flush=True)
    sys.stdin.read()
"""


def test_forgetting_clears_what_a_killed_run_left_but_not_what_a_live_one_uses(workspace, tmp_path, monkeypatch):
    (outside := tmp_path / "outside").mkdir()
    monkeypatch.setenv("TMPDIR", str(outside))
    workspace.ingest([SECRET, *stream(1)])
    command = [sys.executable, "-c", KILLED, outside / "backup"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as other:
        other.stdout.readline()
        workspace.forget("d0")
        assert len(list(outside.glob("*/copy"))) == 2
        other.kill()
    workspace.forget("case-17")
    assert list(outside.iterdir()) == []


def test_once_every_document_is_forgotten_only_tables_without_text_have_rows(workspace):
    documents = [*(document | {"time": "2026-01-02"} for document in stream(6, companies=3)), SECRET]
    workspace.ingest(documents)
    workspace.forget(*(document["id"] for document in documents))
    with workspace._folder.connect() as database:
        tables = database.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        filled = {table for table in tables if database.value(f"SELECT count(*) FROM {table}")}
    filled.remove("confidence_levels")  # constants
    assert filled <= {"batches", "changes", "entities", "forgotten", "meta", "models", "outcomes", "totals"}
    assert traces(workspace._folder.path, [*TRACES, b"Nordhavn", documents[0]["text"][:8].encode()]) == []


@pytest.mark.parametrize("dry_run", [True, False])
def test_the_attachments_of_a_forgotten_mail_are_named(workspace, caplog, dry_run):
    doc_ids = ["a.eml", "a.eml/offer one.pdf", "a.eml/b.docx", "a.eml.bak", "a.eml0", "b.eml/c.pdf"]
    workspace.ingest([doc(doc_id, "[Oslo]") for doc_id in doc_ids])
    workspace.forget("a.eml", "a.eml/b.docx", dry_run=dry_run)
    assert [message.partition(": ")[2] for message in caplog.messages] == ["'a.eml/offer one.pdf'"]
