import sqlite3
from contextlib import closing

import numpy as np
import pytest

from streamer import Workspace
from streamer.fitting.fit import fit_workspace
from streamer.kb import common_names, indexing
from streamer.kb.common_names import choose_common_names
from streamer.kb.entry import Entry, entity_names
from streamer.kb.indexing import is_encoded_ahead
from streamer.kb.lexicon import Lexicon
from streamer.kb.table import TABLE, KbTable, write_table
from streamer.progress import silent
from streamer.readers import ReadOptions
from streamer.records import Document, Entity
from streamer.settings import Settings, revise
from streamer.store import kb_vectors
from streamer.text.names import name_of
from streamer.workspace.create import open_workspace
from streamer.workspace.loader import Loader
from tests.support import KB, doc, ids, stream, write_lines

ILLS = [
    {"id": "kidney", "title": "Kidney Diseases", "description": "Disorders of the kidney."},
    {"id": "tumour", "title": "Brain Tumors", "aliases": ["Glioma NOS-3"], "description": "Growths in the brain."},
]


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """The folder of the kept vectors, which starts empty."""
    monkeypatch.setattr(kb_vectors, "cache_root", lambda: tmp_path)
    return tmp_path / "vectors"


@pytest.fixture
def opened(tmp_path, kept):
    kb = write_lines(tmp_path / "kb.jsonl", [*KB, *ILLS])
    return lambda name: Workspace.open(tmp_path / name, kb=kb, settings={"kb_encoding": "on-demand", "batch_size": 2})


@pytest.fixture
def loader(opened):
    folder = opened("ws")._folder
    with folder.connect() as database:
        yield Loader(folder, database)


def count_kept(kept):
    with closing(sqlite3.connect(next(kept.glob("*.db")))) as connection:
        return connection.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_an_entity_is_encoded_only_when_its_vectors_are_read_and_then_kept(loader, kept, monkeypatch):
    entry = loader.snapshot.find("tumour")
    assert loader.snapshot.knows(name_of("brain tumor"))
    assert not kept.exists()
    (expected,) = Entry.encode([entry.entity], loader.embedder.embed)
    assert entry.stored_vectors == expected.stored_vectors
    assert count_kept(kept) == 3

    monkeypatch.setattr(loader.embedder, "embed", None)
    again = loader.kb_vectors(loader.encoder_folder).embed(["Glioma NOS-3", "Brain Tumors"])
    assert np.array_equal(again, expected.name_vectors[::-1])


def test_results_are_the_same_whatever_is_kept_and_in_whatever_order_it_was_encoded(opened, kept):
    documents = [*stream(3), doc("ill", "[Renal disorder] and [glioma NOS 3] were seen.")]

    def linked(name, documents):
        workspace = opened(name)
        workspace.ingest(documents)
        return list(workspace.rows("mentions"))

    cold = linked("cold", documents)
    assert ids(opened("cold"))[-1] == "tumour"
    assert linked("warm", documents) == cold
    for file in kept.iterdir():
        file.unlink()
    linked("backwards", documents[::-2])
    assert linked("partly", documents) == cold


def test_a_damaged_or_unwritable_file_of_vectors_costs_only_time(loader, kept):
    expected, path = loader.embedder.embed(["Oslo"]), kept / f"{loader.encoder_folder.name}.db"
    kept.touch()
    assert np.array_equal(loader.kb_vectors(loader.encoder_folder).embed(["Oslo"]), expected)
    kept.unlink()
    kept.mkdir()
    path.write_bytes(b"not a database" * 100)
    assert np.array_equal(loader.kb_vectors(loader.encoder_folder).embed(["Oslo"]), expected)
    assert count_kept(kept) == 1


def test_a_common_name_is_found_in_other_words_and_a_far_one_is_not(loader):
    snapshot = loader.snapshot
    near, far = snapshot.by_name_vector(loader.embedder.embed(["renal disorder", "a wooden spoon"]), 5)
    assert snapshot.table.ids_at(near) == ["kidney"]
    assert near[0] not in snapshot.by_spelling(name_of("nephropathy"), 5)
    assert far == []


def test_the_common_names_are_those_of_the_commonest_words(tmp_path, monkeypatch):
    monkeypatch.setattr(common_names, "_MOST", 4)
    titles = ["Zorvexin", "Liver Injury", "Liver Disease", "Heart Injury", "Heart Disease", "Liver 5", "HEART"]
    entities = [Entity(id=title, title=title, aliases=(", ".join(title.split()[::-1]),)) for title in titles]
    write_table(entities, tmp_path)
    chosen = choose_common_names(KbTable.open(tmp_path / TABLE), Lexicon.of_names(map(entity_names, entities)))
    assert chosen == list(enumerate(titles))[1:5]


def test_only_a_large_kb_of_a_new_workspace_is_encoded_on_demand():
    large = indexing.ENCODED_AHEAD_UP_TO + 1
    assert is_encoded_ahead(Settings(), large - 1)
    assert not is_encoded_ahead(Settings(), large)
    assert is_encoded_ahead(Settings.stored({}), large)
    assert is_encoded_ahead(revise(Settings(kb_encoding="on-demand"), {"preset": "paper"}), large)


def test_a_kb_on_demand_takes_changes_and_a_fit_under_the_papers_preset(opened):
    workspace, documents = opened("ws"), stream(24, companies=8)
    workspace.ingest([doc("before", "[Zorvex Labs|ORG] left [Oslo|LOC].")])
    workspace.add_to_kb([{"id": "Z", "title": "Zorvex Labs"}])
    train, dev = ([Document(**record) for record in part] for part in (documents[:16], documents[16:]))
    folder, paper = open_workspace(workspace._folder.path, None, {"preset": "paper"}, ReadOptions(), to_fit=True)
    fit_workspace(folder, paper, train, dev, silent)
    workspace.ingest([doc("after", "It came to [Bergen|LOC].")])
    assert ids(workspace) == ["Z", "oslo", "bergen"]
