import json
import tarfile

import pyarrow as pa
import pytest

from streamer import InputError, Workspace
from streamer.kb.table import TABLE, KbTable, table_digest, write_table
from streamer.records import Entity
from streamer.store.folder import Folder
from tests.support import ROOT


def with_risk(path, risk):
    entities = map(json.loads, (ROOT / "examples" / "kb.jsonl").read_text().splitlines())
    path.write_text("".join(json.dumps(entity | {"risk": risk}) + "\n" for entity in entities))
    return path


def test_other_columns_come_back_and_count_in_the_digest(tmp_path):
    digests = set()
    for extra in ({}, {"risk": "high", "tags": [1]}, {"risk": "low"}):
        entities = [Entity(id="1", title="Oslo"), Entity(id="2", title="Lima", extra=extra)]
        write_table(entities, tmp_path)
        table = KbTable.open(tmp_path / TABLE)
        assert (list(table), table[1]) == (entities, entities[1])
        digests.add(table_digest(tmp_path))
    assert len(digests) == 3


def test_a_format_1_workspace_accepts_the_columns_that_it_dropped(tmp_path, caplog):
    with tarfile.open(ROOT / "tests" / "fixtures" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path / "ws", filter="data")
    Workspace.open(tmp_path / "ws", kb=with_risk(tmp_path / "kb.jsonl", "high"))
    assert "kb sync" in caplog.text
    stored = KbTable.open(Folder(tmp_path / "ws").kb)
    assert stored[0].extra == {}


def test_a_changed_column_makes_another_kb(tmp_path):
    Workspace.open(tmp_path / "ws", kb=with_risk(tmp_path / "kb.jsonl", "high"))
    with pytest.raises(InputError, match=r"kb sync '.*/new list.jsonl' --workspace"):
        Workspace.open(tmp_path / "ws", kb=with_risk(tmp_path / "new list.jsonl", "low"))


def test_a_table_of_format_1_is_compared_and_changed_like_any_other(tmp_path):
    oslo, lima = Entity(id="1", title="Oslo", aliases=("Christiania",)), Entity(id="2", title="Lima")
    release = [lima.model_copy(update={"extra": {"country": "PE"}}), Entity(id="3", title="Bergen"), oslo]
    write_table([oslo, lima], tmp_path)
    old = KbTable(pa.ipc.open_file(pa.py_buffer((tmp_path / TABLE).read_bytes())).read_all().drop_columns("extra"))
    write_table(release, tmp_path)
    new = KbTable.open(tmp_path / TABLE)
    assert new.rows_unlike(old, old.rows_of(new)).tolist() == [0, 1]

    (changed := tmp_path / "changed").mkdir()
    assert old.write_changed({"2": release[0], "9": None}, changed).tolist() == [0]
    assert list(KbTable.open(changed / TABLE)) == [oslo, release[0]]
