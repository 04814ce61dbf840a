import shutil

import pytest

from streamer import InputError, StreamerError, Workspace
from streamer.linking.linker import default_linker
from streamer.models.prepare import fingerprint
from streamer.pipeline.stages import Encoder
from streamer.store.folder import Folder
from streamer.store.inbox import Inbox
from streamer.store.versions import Setup
from streamer.workspace.client import send
from streamer.workspace.commands import encoders
from streamer.workspace.commands.encoders import InstallEncoder
from streamer.workspace.commands.linkers import InstallLinker, LearntAlias
from streamer.workspace.loader import Loader
from tests.support import doc, exports, stream
from tests.tiny_models import save_bert

DOCUMENTS = [*stream(5), doc("long", "Prices rose again. " * 100 + "[Quill Marine|ORG] then left [Oslo|LOC].")]
ADDED = [{"id": "Z", "title": "Zorvex Labs", "aliases": ["ZVX"], "description": "A maker of batteries."}]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return [save_bert(tmp_path_factory.mktemp("encoder"), seed=seed) for seed in (0, 1)]


@pytest.fixture
def make(tmp_path, kb_file):
    def filled(name, encoder, documents=DOCUMENTS):
        settings = {"encoder": str(encoder), "runtime": "torch", "batch_size": 1}
        workspace, folder = Workspace.open(tmp_path / name, kb=kb_file, settings=settings), Folder(tmp_path / name)
        workspace.add_to_kb(ADDED)
        send(folder, linker_with_an_alias(folder))
        workspace.ingest(documents)
        return workspace, folder

    return filled


def linker_with_an_alias(folder):
    with folder.connect() as database:
        setup, vector = Setup.read(database), Loader(folder, database).embedder.embed(["Christiania"])[0]
    alias = LearntAlias(entity_id="oslo", text="Christiania", doc_id="old", vector=vector.tobytes())
    return InstallLinker(
        linker=default_linker(), settings=setup.settings, lessons=[alias], report={}, encoder=setup.encoder
    )


def install(folder, model, shift=0.0):
    shutil.copytree(model, folder.encoder(0).with_name("staged"))
    return send(folder, InstallEncoder(staged="staged", fingerprint=fingerprint(model), shift=shift, report={}))


def vectors(folder):
    queries = (
        "vector, (SELECT context FROM passages WHERE id = passage) FROM chains",
        "vector FROM learnt",
        "vectors FROM kb_changes",
    )
    with folder.connect() as database:
        stored = [[tuple(row) for row in database.rows(f"SELECT {query} ORDER BY rowid")] for query in queries]
    assert all(stored)
    return stored


def test_a_promoted_encoder_remakes_every_vector_and_a_rollback_restores_them(make, models):
    (workspace, folder), (_, expected) = make("ws", models[0]), make("expected", models[1])
    first, decided = vectors(folder), exports(workspace)
    assert install(folder, models[1]) == {"version": 1}
    assert vectors(folder) == first != vectors(expected)

    assert workspace.promote("encoder", 1) == {"version": 1, "was": 0}
    assert vectors(folder) == vectors(expected)
    assert [row["active"] for row in workspace.versions() if row["kind"] == "encoder"] == [False, True]

    assert workspace.rollback("encoder") == {"version": 0, "was": 1}
    assert (vectors(folder), exports(workspace)) == (first, decided)
    with pytest.raises(InputError, match="nothing to roll back to"):
        workspace.rollback("encoder")
    with pytest.raises(InputError, match="no encoder version 7"):
        workspace.promote("encoder", 7)


def test_a_stopped_switch_leaves_the_old_encoder_in_use_and_resumes(make, models, monkeypatch):
    (workspace, folder), (_, expected) = make("ws", models[0], DOCUMENTS[:-1]), make("expected", models[1])
    install(folder, models[1])
    first, encode, steps = vectors(folder), encoders._encode_step, []

    def counted(*arguments):
        if len(steps) == 2:
            steps.append(0)
            raise KeyboardInterrupt
        steps.append(encode(*arguments))
        return steps[-1]

    monkeypatch.setattr(encoders, "_ROWS_A_DOCUMENT", 4)
    monkeypatch.setattr(encoders, "_encode_step", counted)
    with pytest.raises(KeyboardInterrupt):
        workspace.promote("encoder", 1)
    assert vectors(folder) == first
    workspace.ingest(DOCUMENTS[-1:])
    workspace.promote("encoder", 1)
    assert vectors(folder) == vectors(expected)
    assert sum(steps) == sum(map(len, vectors(expected)))


def test_a_running_ingestion_takes_up_the_next_encoder(make, models, monkeypatch):
    (workspace, folder), (_, expected) = make("ws", models[0], DOCUMENTS[:2]), make("expected", models[1])
    install(folder, models[1])
    encode, used = Encoder.encode, []

    def encode_and_switch(stage, state, ranker):
        if not used:
            queue(folder, encoders.SwitchEncoder(version=1))
        used.append(state.setup.encoder)
        return encode(stage, state, ranker)

    monkeypatch.setattr(Encoder, "encode", encode_and_switch)
    workspace.ingest(DOCUMENTS[2:])
    assert (used[0], used[-1]) == (0, 1)
    assert vectors(folder) == vectors(expected)


def queue(folder, command):
    inbox = Inbox.open(folder)
    inbox.send(command.kind, command.model_dump_json(), "test")
    inbox.close()


def test_only_a_linker_that_was_fitted_with_another_encoder_is_shifted(make, models):
    workspace, folder = make("ws", models[0], DOCUMENTS[:1])
    install(folder, models[1], shift=0.5)
    stale = linker_with_an_alias(folder)

    def bias():
        with folder.connect() as database:
            return Loader(folder, database).linker_context(Setup.read(database)).linker.rank.members[0].output_bias

    unshifted = bias()
    workspace.promote("encoder", 1)
    assert bias() == pytest.approx(unshifted + 0.5)
    with pytest.raises(StreamerError, match="run `fit` again"):
        send(folder, stale)
    send(folder, linker_with_an_alias(folder))
    assert bias() == unshifted
    workspace.rollback("encoder")
    assert bias() == pytest.approx(unshifted - 0.5)
