import os

import faiss
import numpy as np
import pytest

from streamer.kb import dense, lexical, lists
from streamer.kb.dense import DenseIndex, write_dense_index
from streamer.kb.entry import entity_names
from streamer.kb.flat import search_flat
from streamer.kb.lexicon import Lexicon
from streamer.kb.live import LiveIndex
from streamer.kb.vector_file import VectorFile, write_vectors
from streamer.records import Entity
from streamer.text.names import name_of
from streamer.vectors import cosines, quantise


def vectors(count, seed=0, dimension=32):
    return quantise(np.random.default_rng(seed).normal(size=(count, dimension)).astype(np.float32))


@pytest.mark.parametrize("count", [0, 1, 2])
def test_padding_never_becomes_a_row_or_an_owner(count):
    stored, query = vectors(count), vectors(1, seed=1)
    assert sorted(DenseIndex.exact(stored).search(query, 10)[0]) == list(range(count))
    live = LiveIndex(32)
    live.put({f"e{at}": [vector] for at, vector in enumerate(stored)})
    found = live.search(query, 10)[0]
    assert found == pytest.approx({f"e{at}": cosine for at, cosine in enumerate(cosines(stored, query[0]))})


def test_exact_search_equals_brute_force():
    stored, queries = vectors(500), vectors(30, seed=1)
    expected = np.argsort(-cosines(queries, stored), axis=1, kind="stable")[:, :10]
    assert np.array_equal(DenseIndex.exact(stored).search(queries, 10), expected)


def test_the_flat_search_gives_what_faiss_gives_over_several_blocks():
    index, queries = faiss.IndexFlatIP(32), vectors(300, seed=1).astype(np.float32)
    index.add(vectors(2500).astype(np.float32))
    with lists.blas_search():
        assert np.array_equal(search_flat(index, queries, 10), index.search(queries, 10))


@pytest.mark.parametrize("count", [30, 300])
def test_exact_search_breaks_ties_alike_for_one_query_and_for_many(count):
    stored = (np.random.default_rng(0).integers(0, 2, (3000, 8)) * 40 - 20).astype(np.int8)
    index = DenseIndex.exact(stored)
    alone = [index.search(each[None], count)[0] for each in stored[:400]]
    assert np.array_equal(index.search(stored[:400], count), alone)


def test_a_large_index_finds_nearly_what_exact_search_does(tmp_path, monkeypatch):
    monkeypatch.setattr(dense, "EXACT_UP_TO", 1000)
    monkeypatch.setattr(lists, "PROBED_VECTORS", 1000)
    centres = np.tile(vectors(100).astype(np.float32), (50, 1))
    stored = quantise(centres + 0.5 * vectors(5000, seed=1))
    write_dense_index(stored, tmp_path / "index")
    assert isinstance(faiss.read_index(str(tmp_path / "index")), faiss.IndexIVF)
    found = DenseIndex.open(stored, tmp_path / "index", gpu=False).search(stored[:200], 10)
    exact = DenseIndex.exact(stored).search(stored[:200], 10)
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) >= 9.8


def test_removing_an_entity_leaves_the_others_under_their_own_ids():
    a, b, c = stored = vectors(3)
    live = LiveIndex(32)
    live.put({"A": [a], "B": [b], "C": [c]})
    live.put({"B": []})
    found = live.search(stored, 10)
    assert [next(iter(found[at])) for at in (0, 2)] == ["A", "C"]
    assert set(found[1]) == {"A", "C"}


def test_a_live_index_answers_the_same_however_it_was_filled():
    # Few distinct values make many ties.
    stored = (np.random.default_rng(0).integers(0, 2, (60, 6)) * 40 - 20).astype(np.int8)
    stepwise, at_once = LiveIndex(6), LiveIndex(6)
    for at in reversed(range(60)):
        stepwise.put({at: stored[at : at + 2]})
    stepwise.put({at: [stored[at]] if at % 3 else [] for at in range(60)})
    at_once.put({at: [stored[at]] for at in range(60) if at % 3})
    answers = [list(found.items()) for found in stepwise.search(stored, 5)]
    assert any(answers)
    assert answers == [list(found.items()) for found in at_once.search(stored, 5)]


def test_a_regrouped_live_index_is_nearly_exact_and_the_same_however_it_was_filled():
    stored = quantise(np.tile(vectors(100).astype(np.float32), (50, 1)) + 0.5 * vectors(5000, seed=1))
    exact, stepwise, at_once = (LiveIndex(32) for _ in range(3))
    stepwise.put({at: [stored[at]] for at in range(3000)})
    centroids = lists.learn_centroids(stepwise.sample(), 3000)
    stepwise.regroup(centroids[:7])
    stepwise.regroup(centroids)
    stepwise.put({at: [stored[at]] if at % 3 else [] for at in reversed(range(5000))})
    at_once.regroup(centroids)
    for index in (exact, at_once):
        index.put({at: [stored[at]] for at in range(5000) if at % 3})
    found = stepwise.search(stored[:200], 10)
    assert found == at_once.search(stored[:200], 10)
    assert np.array_equal(stepwise.sample(), exact.sample())
    assert np.mean([len(a.keys() & b) for a, b in zip(found, exact.search(stored[:200], 10), strict=True)]) >= 9.8


def test_no_centroid_is_a_lone_vector():
    stored = quantise(np.repeat(vectors(20).astype(np.float32), 50, axis=0) + 0.1 * vectors(1000, seed=1))
    lone = vectors(200, seed=2)
    assert cosines(lists.learn_centroids(np.vstack([stored, lone]), 1200), lone).max() < 0.95


def test_the_kb_teaches_which_words_are_optional_or_synonyms():
    firms = [Entity(id=name, title=f"{name} Ltd", aliases=(name,)) for name in ("Zorvex", "Quil", "Tavmox")]
    ills = [Entity(id=ill, title=f"renal {ill}", aliases=(f"kidney {ill}",)) for ill in ("cyst", "stone")]
    lexicon = Lexicon.of_names(map(entity_names, firms + ills))
    assert lexicon.optional(["ltd"]) == 0.5
    assert lexicon.optional(["ltd", "renal"]) == 0
    assert lexicon.synonymy(["kidney"], ["renal"]) == 0.4
    assert lexicon.rarity("ltd") < lexicon.rarity("renal") < lexicon.rarity("zorvex") == 1


def test_millions_of_vectors_are_sorted_into_lists_by_groups_and_found_as_well(tmp_path, monkeypatch):
    for name in ("EXACT_UP_TO", "MANY", "_CHUNK"):
        monkeypatch.setattr(dense, name, 1100)
    monkeypatch.setattr(lists, "PROBED_VECTORS", 1000)
    stored = quantise(np.tile(vectors(100).astype(np.float32), (50, 1)) + 0.5 * vectors(5000, seed=1))
    write_dense_index(stored, tmp_path / "index")
    found = DenseIndex.open(stored, tmp_path / "index", gpu=False).search(stored[:200], 10)
    exact = np.argsort(-cosines(stored[:200], stored), axis=1)[:, :10]
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) >= 9.8


def test_exact_search_in_chunks_equals_brute_force(monkeypatch):
    monkeypatch.setattr(dense, "MANY", 100)
    monkeypatch.setattr(dense, "_CHUNK", 62)
    stored, queries, rows = vectors(500), vectors(30, seed=1), np.arange(0, 500, 2)
    expected = np.argsort(-cosines(queries, stored[rows]), axis=1, kind="stable")[:, :10]
    assert np.array_equal(DenseIndex.exact(stored, rows).search(queries, 10), expected)


def test_each_name_is_listed_under_the_very_terms_that_a_search_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(lexical, "_PART", 2)
    names = list(map(name_of, ["Banana Bank", "***", "C++ 11", "\U00020bb7\u91ce\u5bb6", "\u00c5s (town)", "a", "!"]))
    writer = lexical.LexicalWriter(len(names))
    for name in names:
        writer.add(Entity(id=name.text, title=name.text), [name])
    writer.write(tmp_path)
    index = lexical.LexicalIndex.open(tmp_path)
    for number, name in enumerate(names):
        terms = lexical._fuzzy_terms(name)
        assert all(index._read(term).tolist().count(number) == 1 for term in terms)
        assert index._lengths[number] == len(terms)
        assert number in index.lookup("key", name.key)


def test_the_exact_terms_of_a_huge_kb_have_buckets_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(lexical, "_BUCKETS", 16)
    monkeypatch.setattr(lexical, "_SHARED_UP_TO", 10)
    entities = [Entity(id=f"e{at}", title=f"Depot {at}") for at in range(100)]
    writer = lexical.LexicalWriter(len(entities))
    for entity in entities:
        writer.add(entity, [name_of(entity.title)])
    writer.write(tmp_path)
    found = [lexical.LexicalIndex.open(tmp_path).lookup("id", entity.id).tolist() for entity in entities]
    assert all(row in names for row, names in enumerate(found))
    assert np.mean(list(map(len, found))) < 2


def test_a_file_of_vectors_that_was_cut_is_read_again_once_it_is_replaced(tmp_path):
    stored, path = vectors(10), tmp_path / "vectors.npy"
    write_vectors(path, 10, [stored[:3], stored[3:]])
    file = VectorFile(path)
    os.truncate(path, path.stat().st_size - 1)
    with pytest.raises(OSError, match="cut short"):
        file.read(8, 10)
    path.unlink()
    np.save(path, stored)
    assert np.array_equal(file.read(8, 10), stored[8:])
