import gzip
import json

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier
from typer.testing import CliRunner

from jobs.cli import app
from streamer import InputError, Workspace
from streamer.fitting.training import _perceptron
from streamer.linking.linker import Network, Scaling
from streamer.scoring.strict import strictly_right
from tests.support import doc, exports, ids, run, stream, write_lines


def labelled(count, seed):
    """In these documents "Tigerstaden" is Oslo, which nothing in the KB says."""
    nicknames = [doc(f"n{seed}-{at}", f"Ferry {at} left [Tigerstaden|LOC|oslo] at noon.") for at in range(count // 4)]
    return [each | {"id": f"{seed}-{each['id']}"} for each in stream(count, seed)] + nicknames


@pytest.fixture
def fit(workspace, tmp_path):
    train, dev = (
        write_lines(tmp_path / "train.jsonl", labelled(40, 1)),
        write_lines(tmp_path / "dev.jsonl", labelled(16, 2)),
    )
    return lambda: workspace.fit(train, dev)


def command(tmp_path, *words):
    return CliRunner().invoke(app, [*words, "--workspace", str(tmp_path / "ws")], catch_exceptions=False).stdout


def test_fit_leaves_the_new_kb_empty_and_keeps_no_spelling_of_other_entities(workspace, fit, tmp_path):
    assert fit()["version"] == 1
    assert not any(exports(workspace).values())
    stored = b"".join(path.read_bytes() for path in (tmp_path / "ws").rglob("*") if path.is_file()).lower()
    assert b"tigerstaden" in stored
    assert not any(each["text"].split()[0].lower().encode() in stored for each in stream(40, 1))


def test_a_fitted_linker_applies_from_the_next_batch_and_can_be_rolled_back(workspace, fit, tmp_path):
    def nickname(doc_id):
        workspace.ingest([doc(doc_id, "Trains left [Tigerstaden|LOC] early.")])
        return ids(workspace)

    assert nickname("before") == ["new:1"]
    fit()
    assert nickname("after")[1] == "oslo"
    command(tmp_path, "models", "rollback", "linker")
    assert nickname("rolled back")[2].startswith("new:")
    assert "* linker 0" in command(tmp_path, "models", "list")
    with pytest.raises(InputError, match="nothing to roll back"):
        command(tmp_path, "models", "rollback", "linker")
    with pytest.raises(InputError, match="no linker version 5"):
        command(tmp_path, "models", "promote", "linker", "5")


def test_stored_mentions_are_linked_again_only_on_request_after_a_preview(workspace, fit, tmp_path):
    workspace.ingest([doc("a", "Trains left [Tigerstaden|LOC] for [Bergen|LOC] and [Zorvex Labs|ORG].")])
    before = exports(workspace)
    fit()
    assert "1 mention would move.\n       1  new:1 -> oslo" in command(tmp_path, "relink")
    assert exports(workspace) == before
    command(tmp_path, "relink", "--apply")
    assert ids(workspace) == ["oslo", "bergen", "new:2"]


def test_forget_reaches_what_fit_learnt_from_a_document(workspace, fit, tmp_path):
    fit()
    workspace.forget(*(f"n1-{at}" for at in range(10)))
    assert not any(b"Tigerstaden" in path.read_bytes() for path in (tmp_path / "ws").rglob("*") if path.is_file())


def test_documents_without_gold_ids_are_refused(workspace, tmp_path):
    path = write_lines(tmp_path / "spans.jsonl", [doc("a", "[Oslo|LOC] is cold.")])
    with pytest.raises(InputError, match=r"spans\.jsonl has an entity_id"):
        workspace.fit(path, path)


@pytest.mark.parametrize("marked", ["[Oslo||oslo] is cold.", "[Zorvex||x] and [Oslo] grew."])
def test_one_label_is_enough_to_fit(workspace, tmp_path, marked):
    path = write_lines(tmp_path / "one.jsonl", [doc("a", marked)])
    assert workspace.fit(path, path)["dev_accuracy"] == 100


def test_a_stored_network_computes_what_scikit_learn_does():
    table = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
    scaling = Scaling(features=["b", "a"], optional=[], mean=[0, 0], scale=[1, 1])
    model = MLPClassifier((8,), random_state=0, solver="lbfgs", alpha=1).fit(scaling(table, "ab"), table[:, 0] > 0)
    stored = Network.model_validate_json(Network(scaling=scaling, members=[_perceptron(model)]).model_dump_json())
    assert np.allclose(stored(table, "ab"), model.predict_proba(scaling(table, "ab"))[:, 1], atol=2e-3)


def test_fitting_helps_on_real_abstracts(data, tmp_path):
    def read(name):
        with gzip.open(data / "streams" / "pubmed" / f"{name}.jsonl.gz") as file:
            return [json.loads(line) for line in file]

    train, dev = read("train")[:120], read("dev")[:70]
    named = {mention["entity_id"] for each in train + dev for mention in each["mentions"]}
    kb = [entity for entity in read("kb") if entity["id"] in named]
    gold = [m["entity_id"] for each in dev[30:] for m in sorted(each["mentions"], key=lambda m: (m["start"], m["end"]))]
    accuracy = {}
    for name in ("plain", "fitted"):
        workspace = Workspace.open(tmp_path / name, kb=write_lines(tmp_path / "kb.jsonl", kb))
        if name == "fitted":
            workspace.fit(write_lines(tmp_path / "train.jsonl", train), write_lines(tmp_path / "dev.jsonl", dev[:30]))
        workspace.ingest(dev[30:])
        accuracy[name] = np.mean(strictly_right(gold, ids(workspace), {entity["id"] for entity in kb}))
    assert 0.78 < accuracy["plain"] < accuracy["fitted"]


def test_labels_for_another_kb_are_refused(workspace, tmp_path):
    labels = write_lines(
        tmp_path / "labels.jsonl", [doc(f"d{at}", f"[Oslo|LOC|geo:{at}] is cold.") for at in range(20)]
    )
    with pytest.raises(InputError, match="such as 'geo:0', is in the KB"):
        workspace.fit(labels, labels)


def test_corrections_serve_as_labels(workspace, tmp_path):
    workspace.ingest([doc("a", "[Tigerstaden|LOC] is cold."), *stream(3)])
    workspace.correct("merge", source="new:1", target="oslo")
    assert "1 mention, 1 spelling learnt" in run("fit", "--corrections", "--workspace", tmp_path / "ws").stdout
    assert workspace.status()["linker_version"] == 1


def test_labels_of_new_entities_alone_are_not_taken_for_another_kbs(workspace, tmp_path):
    names = [
        f"{first}{last}"
        for first in ("Zor", "Quil", "Tav", "Dru", "Kas")
        for last in ("vex", "bran", "mox", "pell", "yun")
    ]
    labelled = [doc(f"d{at}", f"[{name}|ORG|new:{at % 25}] grew.") for at, name in enumerate(names * 2)]
    file = write_lines(tmp_path / "new.jsonl", labelled)
    assert workspace.fit(file, file)["train_mentions"] == 50
