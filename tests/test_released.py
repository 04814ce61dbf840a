"""A workspace that a release stored opens, whole, and goes on working."""

import json
import tarfile

import pytest

from streamer import Workspace
from streamer.store.folder import FORMAT
from tests.support import ROOT, doc, ids


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_workspace_opens(tmp_path, version):
    with tarfile.open(ROOT / "tests" / "fixtures" / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = Workspace.open(tmp_path, kb=ROOT / "examples" / "kb.jsonl")
    for kind, stored in json.loads((tmp_path / "exports.json").read_text()).items():
        rows = list(workspace.rows(kind))
        assert stored
        assert [{name: row[name] for name in old} for row, old in zip(rows, stored, strict=True)] == stored
    assert (workspace.status()["queued"], workspace.status()["forgotten"]) == (1, 1)

    workspace.ingest([doc("later", "[Voltara|ORG] sent the [Skarven|SHIP] to [Tigerstaden|LOC]."), doc("d1", "Again.")])
    assert ids(workspace)[-3:] == ["new:1", "skarven", "oslo"]
    assert "d1" not in [row["id"] for row in workspace.rows("documents")]
    workspace.correct("undo", correction=1)
    assert ids(workspace, "Voltara") == ["new:2", "new:2"]
