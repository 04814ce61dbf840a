"""The baselines, the report's picture and the search on dev, on a model with a few thousand weights."""

import gzip
import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from selectolax.lexbor import LexborHTMLParser
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import types_methods
from jobs.commands.benchmark_types import benchmark_types
from streamer.learning.baselines.attention import comparing_attention
from streamer.learning.baselines.catalogue import BASELINES
from streamer.learning.benchmark import Benchmark, Run, Step
from streamer.learning.methods import Training
from streamer.learning.projection import project
from streamer.learning.scoring import Shifts
from streamer.learning.tagger import TrainableTagger
from streamer.learning.trainer import Task
from streamer.progress import silent
from streamer.readers import read_labelled
from tests.tiny_models import save_bert

MARKUP = "<script>x</script>"
WORDS = {"a": f"B-{MARKUP}", "b": f"B-{MARKUP}", "m": "B-ship", "n": "B-ship", "w": "O", "x": "O", "y": "O", "z": "O"}
FAST = Training(epochs=20, learning_rate=4e-3, head_learning_rate=3e-2)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Sentences of single letters, each of which always has the same tag."""
    folder, rng = tmp_path_factory.mktemp("letters"), random.Random(0)
    for split, count in (("train", 48), ("dev", 6), ("test", 12)):
        sentences = ["".join(f"{word}\t{WORDS[word]}\n" for word in rng.sample([*WORDS], 5)) for _ in range(count)]
        (folder / f"{split}.conll.gz").write_bytes(gzip.compress("\n".join(sentences).encode()))
    return folder


@pytest.fixture(scope="module")
def benchmark(corpus, model):
    train, test = (read_labelled(corpus / f"{split}.conll.gz") for split in ("train", "test"))
    return Benchmark(train, test, first=1, step=1, model=model, training=FAST)


def test_fine_tuning_forgets_the_first_type(benchmark):
    first, second = benchmark.run("finetune").steps
    assert first.f1[MARKUP] > 90 > 10 > second.f1[MARKUP]


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_learns_the_second_type_and_keeps_the_first(benchmark, name):
    scores = benchmark.run(name).steps[-1].f1
    assert min(scores[MARKUP], scores["ship"]) > 80


def test_a_run_of_ocilner_inherits_no_exemplars(benchmark):
    runs = [benchmark.run("ocilner", picture=True) for _ in range(2)]
    assert runs[0].picture == runs[1].picture != ()


@pytest.mark.parametrize(("name", "frozen"), [("cfner", True), ("rdp", True), ("cpfd", True), ("dld", False)])
def test_which_baselines_freeze_the_old_tags(corpus, model, name, frozen):
    tagger, learn, documents = (
        TrainableTagger.load(model),
        BASELINES[name].start(),
        read_labelled(corpus / "dev.conll.gz"),
    )
    windows, heads = tagger.cutter().cut([document.text for document in documents]), []
    for kind in (MARKUP, "ship"):
        learn(tagger, Task((kind,), documents, windows), Training(epochs=2), silent)
        heads.append(torch.column_stack([tagger.head.weight, tagger.head.bias])[:3].detach())
    assert torch.equal(*heads) == frozen


def test_attention_is_compared_with_that_before_the_task(model):
    tagger = TrainableTagger.load(model)
    windows, query = tagger.cutter().cut(["a b c", "d"]), tagger.network.bert.encoder.layer[0].attention.self.query
    before = tagger.read(windows)[0]
    with comparing_attention(tagger.network) as distance:
        tagger(windows)
        assert distance() == 0
        query.weight.data *= 2
        tagger(windows)
        distance().backward()
    assert (query.weight.grad * query.weight).sum() > 0  # descent would shrink the weights again
    query.weight.data /= 2
    assert np.array_equal(tagger.read(windows)[0], before)


def test_the_picture_keeps_types_apart_and_samples_them_evenly(monkeypatch):
    monkeypatch.setattr("streamer.learning.projection._WORDS", 60)
    gold = np.array([0] * 100 + [1, 2] * 20 + [3] * 8 + [-1] * 30)
    features = (np.eye(8)[(gold + 1) // 2] + np.random.default_rng(0).normal(0, 0.05, (len(gold), 8))).astype("f")
    points = np.array(project(features, gold))
    places, types = points[:, :2], points[:, 2].astype(int)
    assert np.bincount(types).tolist() == [20, 20, 8]
    assert (places.min(), places.max()) == (0, 1)
    assert KNeighborsClassifier(3).fit(places, types).score(places, types) == 1
    assert project(features[:2], gold[:2]) == ()


def test_the_command_marks_ocilner_and_draws_types_as_text(corpus, model, tmp_path, capsys):
    benchmark_types(corpus, 1, 1, ["dld", "ocilner"], str(model), epochs=1, report=tmp_path / "report.html")
    *rows, note = capsys.readouterr().out.splitlines()
    assert [row.split()[0] for row in rows] == ["method", "dld", "ocilner*"]
    page = LexborHTMLParser((tmp_path / "report.html").read_text())
    assert [cell.text() for cell in page.css_first("table").css("th:first-child")] == ["method", "dld", "ocilner*"]
    assert note.startswith("* keeps labelled samples") and note in page.text()
    assert not page.css("script")
    assert [len(figure.css("g path")) for figure in page.css("figure")] == [60, 60]
    assert [item.text().strip() for item in page.css_first("figure").css("li")] == ["O", MARKUP, "ship"]

    benchmark_types(corpus, 1, 1, ["dld", "ocilner"], str(model), epochs=1, as_json=True)
    assert [row["keeps_samples"] for row in json.loads(capsys.readouterr().out)["methods"]] == [False, True]


def test_the_search_chooses_on_dev_and_resumes(corpus, model, tmp_path, monkeypatch):
    made, best = [], {"rdp": types_methods.GRID[1], "is3": types_methods.GRID[2]}

    class Scripted:
        """Scores a method highest at its own point of the grid, and is interrupted once."""

        def __init__(self, train, test, *, training, **_):
            self.split, self.training = {6: "dev", 12: "test"}[len(test)], training

        def run(self, method, *, seed, picture, stop_after):
            assert stop_after == (3 if self.split == "dev" else None)
            made.append((self.split, method, self.training))
            if len(made) == 3:
                raise KeyboardInterrupt
            step = Step(("ship",), {"ship": 50.0 + (self.training == best[method])}, Shifts(0, 0, 0), 1.0)
            return Run(method, seed, (step,), [[1, 0], [0, 1]])

    monkeypatch.setitem(types_methods.CORPORA, corpus.name, (1, None, None))
    monkeypatch.setattr(types_methods, "Benchmark", Scripted)
    wanted = [f"{corpus.name}:tuned:{item}" for item in ("rdp:0", "rdp:1", "is3:0")]
    with pytest.raises(KeyboardInterrupt):
        types_methods.main(corpus.parent, tmp_path, wanted)
    types_methods.main(corpus.parent, tmp_path, wanted)
    rdp, is3 = ([("dev", method, training) for training in types_methods.GRID] for method in best)
    assert made == [*rdp[:3], *rdp[2:], *[("test", "rdp", best["rdp"])] * 2, *is3, ("test", "is3", best["is3"])]


def test_a_tuned_run_trains_with_the_rates_that_learn(corpus, model, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(types_methods.CORPORA, corpus.name, (1, None, None))
    monkeypatch.setattr(types_methods, "GRID", [replace(FAST, epochs=1, head_learning_rate=1e-9), FAST])
    types_methods.main(corpus.parent, tmp_path, [f"{corpus.name}:tuned:rdp:1"], model)
    assert "chose encoder=0.004_head=0.03" in capsys.readouterr().out
    folder = tmp_path / f"{corpus.name}.tuned"
    assert types_methods.RUN.validate_json((folder / "rdp.1.json").read_bytes()).last > 80
    assert "t-SNE of 60 test words" in (folder / "report.html").read_text()
