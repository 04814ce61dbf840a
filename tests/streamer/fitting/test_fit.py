import gzip
import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from jobs.cli import app
from streamer import InputError, Workspace
from streamer.errors import StreamerError
from streamer.fitting import steps
from streamer.fitting.examples import Examples
from streamer.fitting.training import train_network
from streamer.linking import linker
from streamer.linking.linker import Network, default_linker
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
    assert "1 mention would move.\n  1  new:1 -> oslo" in command(tmp_path, "relink")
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


def test_a_stored_network_computes_what_was_trained_on_top_of_its_offset():
    table = np.random.default_rng(0).normal(size=(3000, 2)).astype(np.float32)
    truth = 1 / (1 + np.exp(-3 * table[:, 0] - table[:, 1]))
    examples = Examples(table, truth, np.ones(len(table)))
    stored = Network.model_validate_json(train_network("ab", examples, examples, offset="a").model_dump_json())
    assert np.abs(stored(table, "ab") - truth).mean() < 0.02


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


@pytest.mark.parametrize(("name", "entity_id"), [("Tigerstaden", "oslo"), ("Rain City", "bergen")])
def test_one_label_teaches_a_name_that_is_unlike_the_title(workspace, name, entity_id):
    workspace.fit([doc("a", f"[{name}|LOC|{entity_id}] is cold.")])
    workspace.ingest([doc("b", f"The ferry left [{name}|LOC] for [Tigerholm|LOC].")])
    assert ids(workspace) == [entity_id, "new:1"]


def test_labels_of_new_entities_alone_are_not_taken_for_another_kbs(workspace, tmp_path):
    names = [
        f"{first}{last}"
        for first in ("Zor", "Quil", "Tav", "Dru", "Kas")
        for last in ("vex", "bran", "mox", "pell", "yun")
    ]
    labelled = [doc(f"d{at}", f"[{name}|ORG|new:{at % 25}] grew.") for at, name in enumerate(names * 2)]
    file = write_lines(tmp_path / "new.jsonl", labelled)
    assert workspace.fit(file, file)["train_mentions"] == 50


def test_training_takes_up_a_feature_that_the_starting_network_lacks():
    table = np.random.default_rng(0).normal(size=(2000, 2)).astype(np.float32)
    table[::5] = np.nan
    examples = Examples(table, (table[:, 1] > 0) * 1.0, np.ones(len(table)))
    start = train_network("a", *[replace(examples, features=table[:, :1])] * 2)
    trained = train_network("ab", examples, examples, start)
    accuracy = [np.mean((network(table, "ab") > 0.5) == examples.right) for network in (start, trained)]
    assert accuracy[0] < 0.7 and accuracy[1] > 0.9


def test_a_linker_with_other_features_is_warned_of_or_refused(caplog, monkeypatch):
    fitted = default_linker().model_dump()
    monkeypatch.setattr(linker, "RANK", (*linker.RANK, "later"))
    assert linker.stored_linker(fitted).link_threshold == fitted["link_threshold"]
    assert "such as later" in caplog.text
    with pytest.raises(StreamerError, match="default linker was not trained on later"):
        default_linker.__wrapped__()
    fitted["same"]["scaling"]["features"][0] = "unheard_of"
    with pytest.raises(InputError, match="needs the feature 'unheard_of'"):
        linker.stored_linker(fitted)


def test_a_later_fit_adds_to_what_was_learnt_and_says_what_it_was_measured_on(workspace, fit):
    assert fit()["measured_on"] == "dev"
    workspace.ingest([doc("a", "[Lima|LOC] is dry."), doc("b", "[Brygga|LOC] is wet.")])
    workspace.correct("merge", source="new:1", target="bergen")
    report = workspace.fit(corrections=True)
    assert (report["measured_on"], report["promoted"]) == ("training documents", True)
    workspace.ingest([doc("c", "Trains left [Tigerstaden|LOC] early.")])
    assert ids(workspace)[-1] == "oslo"


def test_a_version_that_is_not_shown_to_be_better_is_kept_and_not_promoted(workspace, tmp_path):
    labels = write_lines(tmp_path / "labels.jsonl", [doc("a", "[Oslo|LOC|oslo] is cold.")])
    shown = command(tmp_path, "fit", "--train", str(labels))
    assert "kept but not in use" in shown and "its own training documents" in shown
    assert workspace.status()["linker_version"] == 0
    command(tmp_path, "models", "promote", "linker", "1")
    assert workspace.status()["linker_version"] == 1


def test_a_ranker_that_spoils_a_replay_of_dev_gives_way_to_the_earlier_one(workspace, fit, monkeypatch):
    default = default_linker()

    def spoilt(names, train, dev, start):
        return default.shifted(-30).rank if start is default.rank else start

    monkeypatch.setattr(steps, "train_network", spoilt)
    report = fit()
    assert report["dev_accuracy"] >= report["dev_accuracy_before"]


def test_few_wrong_labels_move_a_network_little_and_many_remake_it():
    table = np.random.default_rng(0).normal(size=(20_000, 2)).astype(np.float32)
    truth, ones = (table[:, 0] > 0) * 1.0, np.ones(len(table))
    start = train_network("ab", *[Examples(table, truth, ones)] * 2)

    def accuracy_after(count):
        wrong = Examples(table[:count], 1 - truth[:count], ones[:count])
        return np.mean((train_network("ab", wrong, wrong, start)(table, "ab") > 0.5) == truth)

    assert accuracy_after(5) > 0.9 and accuracy_after(20_000) < 0.1
