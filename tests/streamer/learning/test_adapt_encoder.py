"""The encoder's step of `adapt`, on a tiny encoder and a KB in which an alias is its title with another ending."""

from dataclasses import replace
from itertools import permutations

import pytest
import torch

from streamer import Workspace
from streamer.learning.adaptation import encoder_step
from streamer.learning.adaptation.adapt import adapt_workspace
from streamer.learning.encoder.synonyms import split_synonyms
from streamer.learning.encoder.training import centre_loss
from streamer.learning.encoder.trial import compare, matching_shift
from streamer.store.kb_vectors import KbVectors
from streamer.store.versions import Setup
from streamer.workspace.loader import Loader
from tests.support import doc, ids
from tests.tiny_models import save_bert

STEMS = ["".join(parts) for parts in permutations(["zor", "vex", "bra", "tal", "mo", "dru", "pel", "ka", "lu"], 3)][
    :330
]
KB = [{"id": stem, "title": f"{stem}ine", "aliases": [f"{stem}ol"]} for stem in STEMS]


class Killed(Exception):
    pass


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def opened(encoder, tmp_path):
    return lambda name, kb=KB, **settings: Workspace.open(
        tmp_path / name, kb=kb, settings={"encoder": str(encoder), "runtime": "torch", **settings}
    )


def judged(monkeypatch, *, is_better):
    monkeypatch.setattr(encoder_step, "compare", lambda *trials: replace(compare(*trials), is_better=is_better))


def test_training_sees_no_held_out_synonym_and_no_name_of_a_hidden_entity(opened):
    folder = opened("ws")._folder
    with folder.connect() as database:
        synonyms = split_synonyms(Loader(folder, database).overlay(Setup.read(database)))
    assert len(synonyms.held_out) == len(synonyms.absent) == 110
    hidden = {name for each in synonyms.absent for name in (each.entity.title, *each.entity.aliases)}
    unseen = hidden | {each.text for each in synonyms.held_out}
    assert set(synonyms.names) == {name for each in KB for name in (each["title"], *each["aliases"])} - unseen
    assert not any(each.text in each.entity.aliases for each in synonyms.held_out)


def test_a_better_encoder_is_put_in_use_once_and_a_killed_run_ends_with_the_same_weights(opened, monkeypatch):
    def kill(task, done, total):
        if task == "Training the encoder" and done == total // 2:
            raise Killed

    judged(monkeypatch, is_better=True)
    unbroken, killed = opened("unbroken"), opened("killed")
    with pytest.raises(Killed):
        adapt_workspace(killed._folder, progress=kill, minutes=0)
    assert [workspace.adapt(minutes=0)["encoder"]["version"] for workspace in (unbroken, killed)] == [1, 1]
    assert len({(each._folder.encoder(1) / "model.safetensors").read_bytes() for each in (unbroken, killed)}) == 1
    assert killed.adapt(minutes=0)["encoder"] == "version 1 was adapted to this very KB"
    killed.ingest([doc("d", f"She took [{STEMS[0]}ine].")])
    assert ids(killed) == [STEMS[0]]
    assert killed.rollback("encoder") == {"version": 0, "was": 1}


def test_an_encoder_that_is_no_better_is_dropped(opened, monkeypatch):
    judged(monkeypatch, is_better=False)
    workspace = opened("ws")
    assert workspace.adapt(minutes=0)["encoder"]["version"] is None
    assert not list(workspace._folder.path.rglob("*.safetensors"))


def test_a_kb_with_few_synonyms_is_left_alone(opened):
    assert "too few entities with an alias" in opened("ws", KB[:200]).adapt(minutes=0)["encoder"]


def test_a_kb_on_demand_is_not_charged_for_encoding_it_whole(opened, monkeypatch):
    monkeypatch.setattr(encoder_step.Budget, "whole_model_tokens", 1_000)
    monkeypatch.setattr(encoder_step, "_MOST_ON_DEMAND", 50)
    ahead, on_demand = (opened(way, KB[:200], kb_encoding=way).adapt(minutes=0) for way in ("ahead", "on-demand"))
    assert "give --encoder-minutes 30 or more" in ahead["encoder"]
    assert "too few entities with an alias" in on_demand["encoder"]


def test_the_names_of_a_kb_on_demand_are_encoded_in_one_call(opened, monkeypatch):
    calls, embed = [], KbVectors.embed
    monkeypatch.setattr(KbVectors, "embed", lambda self, texts: calls.append(len(texts)) or embed(self, texts))
    folder = opened("ws", KB[:30], kb_encoding="on-demand")._folder
    with folder.connect() as database:
        split_synonyms(Loader(folder, database).overlay(Setup.read(database)))
    assert calls == [60]


def test_the_loss_is_lower_for_a_name_that_is_nearer_its_own_centre():
    centres, owners = torch.eye(3), torch.tensor([0])
    near, far = (centre_loss(torch.tensor([vector]), owners, centres) for vector in ([0.9, 0.3, 0.0], [0.3, 0.9, 0.0]))
    assert near < 0.01 < 1 < far


def test_the_shift_takes_back_what_a_new_encoder_adds_to_every_score():
    before = [number / 101 for number in range(1, 101)]
    doubled_odds = [2 * p / (1 + p) for p in before]
    assert matching_shift(before, doubled_odds, 0.5) == pytest.approx(-0.693, abs=0.001)
