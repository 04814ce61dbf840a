"""A workspace that a release stored opens, whole, and goes on working."""

import json
import re
import signal
import subprocess
import sys
import tarfile

import pytest

from streamer import StreamerError, Workspace
from streamer.lessons.lesson import Plan, begin_lesson
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.inbox import Inbox
from streamer.store.migrations import FORMAT, create_schema, format_of
from streamer.workspace.backup import back_up, restore
from tests.support import ROOT, doc, ids

FIXTURES = ROOT / "tests" / "fixtures"
OLDER = range(1, FORMAT)
STORED = [*OLDER, *([FORMAT] if (FIXTURES / f"format-{FORMAT}.tar.xz").exists() else [])]


def unpack(version, path):
    with tarfile.open(FIXTURES / f"format-{version}.tar.xz") as archive:
        archive.extractall(path, filter="data")
    return Folder(path)


def assert_exports_as_stored(path):
    for kind, stored in json.loads((path / "exports.json").read_text()).items():
        rows = list(Workspace(path).rows(kind))
        assert stored
        assert [{name: row[name] for name in old} for row, old in zip(rows, stored, strict=True)] == stored


def tables(database):
    query = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'"
    return sorted(database.column(query))


def contents(database, names):
    return {name: sorted(map(tuple, database.rows(f"SELECT * FROM {name}")), key=repr) for name in names}


def schema(database):
    """The tables' columns, in any order, and the text of everything else."""
    query = 'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info(?)'
    columns = {name: {tuple(row) for row in database.rows(query, name)} for name in tables(database)}
    others = database.rows("SELECT name, sql FROM sqlite_master WHERE type != 'table' AND sql NOT NULL")
    return columns, {name: re.sub(r"--.*|\s+", "", sql) for name, sql in others}


def named_contents(database, model):
    """The rows of every table of `model`, with the columns in its order."""
    found = {}
    for name in tables(model):
        columns = ", ".join(f'"{column}"' for column in model.column("SELECT name FROM pragma_table_info(?)", name))
        found[name] = sorted(map(tuple, database.rows(f"SELECT {columns} FROM {name}")), key=repr)
    return found


@pytest.fixture
def fresh():
    with Database.connect(":memory:", write=True) as database:
        create_schema(database)
        yield database


@pytest.mark.parametrize("version", STORED)
def test_a_stored_workspace_is_read_as_it_is_and_migrated_by_the_first_write(tmp_path, version):
    folder = unpack(version, tmp_path)
    stored = folder.database.read_bytes(), folder.inbox.read_bytes()
    workspace = Workspace.open(tmp_path, kb=ROOT / "examples" / "kb.jsonl")
    assert_exports_as_stored(tmp_path)
    assert [workspace.status()[key] for key in ("format", "queued", "forgotten")] == [version, 1, 1]
    assert (folder.database.read_bytes(), folder.inbox.read_bytes()) == stored

    Inbox.open(folder).close()
    assert_exports_as_stored(tmp_path)
    assert [workspace.status()[key] for key in ("format", "queued", "forgotten")] == [FORMAT, 1, 1]
    with folder.read_inbox() as inbox:
        assert format_of(inbox) == FORMAT


@pytest.mark.parametrize("version", STORED)
def test_a_stored_workspace_goes_on_working(tmp_path, version):
    unpack(version, tmp_path)
    workspace = Workspace.open(tmp_path, kb=ROOT / "examples" / "kb.jsonl")
    workspace.ingest([doc("later", "[Voltara|ORG] sent the [Skarven|SHIP] to [Tigerstaden|LOC]."), doc("d1", "Again.")])
    assert ids(workspace)[-3:] == ["new:1", "skarven", "oslo"]
    assert "d1" not in [row["id"] for row in workspace.rows("documents")]
    workspace.correct("undo", correction=1)
    assert ids(workspace, "Voltara") == ["new:2", "new:2"]


@pytest.mark.parametrize("version", STORED)
def test_a_lesson_can_be_the_first_write(tmp_path, version):
    folder = unpack(version, tmp_path)
    assert [lesson["type"] for lesson in Workspace(tmp_path).lessons()] == ([] if version == 1 else ["VESSEL"])
    assert begin_lesson(folder, Plan(type="SHIP", examples=["Skarven"])).examples == ["Skarven"]


@pytest.mark.parametrize("version", STORED[1:])
def test_stored_marks_and_answers_outlast_a_retag_and_can_be_undone(tmp_path, version):
    def vessels():
        return sorted((row["doc_id"], row["text"]) for row in workspace.rows("mentions") if row["type"] == "VESSEL")

    unpack(version, tmp_path)
    workspace = Workspace(tmp_path)
    workspace.retag(every=True)
    assert vessels() == [("log1", "Havbris"), ("log2", "Havbris"), ("log2", "Nordlys")]
    workspace.correct("undo", correction=5)  # the answer
    assert vessels() == [("log1", "Havbris")]


@pytest.mark.parametrize("version", STORED)
def test_a_migrated_database_has_the_schema_of_a_new_one(tmp_path, version, fresh):
    with unpack(version, tmp_path).connect(write=True) as migrated:
        assert schema(migrated) == schema(fresh)


@pytest.mark.parametrize("version", OLDER)
def test_a_reader_sees_the_same_rows_before_during_and_after_a_migration(tmp_path, version, fresh):
    folder = unpack(version, tmp_path)
    with folder.connect() as reader:
        with reader.transaction("DEFERRED"):
            before = named_contents(reader, fresh)
            folder.migrate()
            assert (format_of(reader), named_contents(reader, fresh)) == (version, before)
        with reader.transaction("DEFERRED"):
            assert not reader.rows("SELECT name FROM temp.sqlite_master")
            assert (format_of(reader), named_contents(reader, fresh)) == (FORMAT, before)


def test_the_answers_are_the_same_before_and_after_a_migration(tmp_path):
    def answers():
        kinds = "hits", "trending", "graph", "entities"
        return {kind: list(Workspace(tmp_path).rows(kind, from_date="2026-02")) for kind in kinds}

    with Database.connect(unpack(1, tmp_path).database, write=True) as stored:
        stored.execute("UPDATE documents SET time = '2026-0' || (1 + key % 3)")
    before = answers()
    Folder(tmp_path).migrate()
    assert all(before.values())
    assert answers() == before


KILLED_BEFORE_COMMIT = """
import os, signal, sys
from streamer.store import migrations
from streamer.store.database import Database
database = Database.connect(sys.argv[1], write=True)
database.execute("PRAGMA cache_size = 1")  # so that the unfinished work reaches the disk
database.connection.set_trace_callback(lambda sql: "COMMIT" in sql and os.kill(os.getpid(), signal.SIGKILL))
getattr(migrations, sys.argv[2])(database)
"""


@pytest.mark.parametrize(("file", "step"), [("streamer.db", "migrate_main"), ("inbox.db", "migrate_inbox")])
def test_a_killed_migration_changes_nothing_and_can_be_run_again(tmp_path, file, step):
    folder = unpack(1, tmp_path)

    def state():
        with Database.connect(tmp_path / file) as database:
            return format_of(database), schema(database), contents(database, tables(database))

    before = state()
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_COMMIT, tmp_path / file, step], cwd=ROOT)
    assert (killed.returncode, state()) == (-signal.SIGKILL, before)
    Inbox.open(folder).close()
    assert state()[0] == FORMAT
    assert_exports_as_stored(tmp_path)


def test_a_workspace_is_not_migrated_under_an_earlier_versions_writer(tmp_path):
    folder = unpack(1, tmp_path)
    with folder.lock("writer"), pytest.raises(StreamerError, match="an earlier version of Streamer is writing"):
        folder.migrate()
    assert Workspace(tmp_path).status()["format"] == 1


def test_a_backup_keeps_the_format(tmp_path):
    back_up(unpack(1, tmp_path / "old"), tmp_path / "backup")
    restore(tmp_path / "backup", Folder(tmp_path / "restored"))
    for name in ("old", "restored"):
        assert [Workspace(tmp_path / name).status()[key] for key in ("format", "queued")] == [1, 1]
        assert_exports_as_stored(tmp_path / name)


def test_format_1s_bad_records_and_titles_are_found_by_forget(tmp_path, fresh):
    folder = unpack(1, tmp_path)
    with Database.connect(folder.database, write=True) as stored:
        doc_id, text = stored.rows("SELECT id, text FROM documents ORDER BY length(text) DESC")[0]
        stored.insert("bad_records", digest="copy", file="in.jsonl", line=1, reason="broken", raw=f"{text}, oops")
        stored.insert("entities", id="new:90", source="new", status="removed")
        stored.insert("entities", id="new:91", source="new", status="merged", merged_into="new:90")
        stored.insert("corrections", kind="rename", by="me", time="", target="new:91", title="Secret", last_mention=0)
    assert Workspace(tmp_path).forget(doc_id, dry_run=True)["bad_records"] == 1
    with folder.connect() as reader:
        before = named_contents(reader, fresh)
    folder.migrate()
    with folder.connect() as reader:
        assert named_contents(reader, fresh) == before
        Workspace(tmp_path).forget(doc_id)
        assert not reader.value("SELECT 1 FROM bad_records WHERE digest = 'copy'")
        assert not reader.value("SELECT 1 FROM corrections WHERE title = 'Secret'")


def test_format_1s_synonyms_and_vouching_become_fields(tmp_path):
    folder = unpack(1, tmp_path)
    keys = {
        "voltara=zorvex": ("voltara", "zorvex"),
        "<=>": ("<=>", ""),
        "=======": ("=======", ""),
        "==zorvex": ("=", "zorvex"),
    }
    with Database.connect(folder.database, write=True) as stored:
        mention_ids = stored.column("SELECT id FROM mentions WHERE entity NOT NULL ORDER BY id LIMIT 4")
        decided = [(1, 1.0), (1, 0.98), (None, 1.0), (None, 0.5)]
        for mention_id, key, (pinned, confidence) in zip(mention_ids, keys, decided, strict=True):
            stored.execute("UPDATE mentions SET entity = NULL WHERE id = ?", (mention_id,))  # for the triggers
            query = "UPDATE mentions SET entity = 'oslo', key = ?, pinned = ?, confidence = ? WHERE id = ?"
            stored.execute(query, (key, pinned, confidence, mention_id))
    for write in (False, True):
        with folder.connect(write=write) as database:
            query = "SELECT key, synonym, vouched FROM mentions INDEXED BY mentions_by_document WHERE id = ?"
            rows = [tuple(database.rows(query, mention_id)[0]) for mention_id in mention_ids]
            assert rows == [(*key, vouched) for key, vouched in zip(keys.values(), (1, 0, 0, 0), strict=True)]
            spelt = set(map(tuple, database.rows("SELECT key, synonym FROM spellings WHERE entity = 'oslo'")))
            assert spelt >= set(keys.values())
            assert database.value("SELECT mentions FROM doubts WHERE (key, synonym) = ('=', 'zorvex')") == 1
