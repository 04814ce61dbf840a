import json
import random
from contextlib import closing

import pytest
import transformers

from streamer import Workspace
from streamer.learning.install import train_and_install
from streamer.learning.jobs import train_here
from streamer.progress import silent
from streamer.readers import read_labelled
from streamer.settings import Settings
from streamer.store.inbox import Inbox
from streamer.workspace.client import send
from streamer.workspace.commands.configure import Promote
from tests.support import doc, run, write_lines
from tests.tiny_models import save_bert

SHIPS = ["Aurora", "Nordlys", "Kestrel", "Valiant", "Polaris", "Marlin", "Seahawk", "Trident", "Osprey", "Meridian"]
PEOPLE = ["Anna Berg", "Tomas Lind", "Maria Costa", "Peter Novak", "Ingrid Dahl"]
PLACES = ["Oslo", "Bergen", "Lisbon", "Rotterdam", "Lima"]
SENTENCES = [
    "The ferry {ship} left {place} at noon.",
    "{person} boarded the tanker {ship} in {place}.",
    "In {place}, the trawler {ship} was met by {person}.",
    "{person} flew home to {place}.",
]


def sentences(path, count, **types):
    """Only the parts named in `types` are marked."""
    draw, documents = random.Random(0), []
    for at in range(count):
        parts = {"ship": draw.choice(SHIPS), "person": draw.choice(PEOPLE), "place": draw.choice(PLACES)}
        marked = {part: f"[{name}|{types[part]}]" if part in types else name for part, name in parts.items()}
        documents.append(doc(f"s{at}", SENTENCES[at % 4].format(**marked)))
    return write_lines(path, documents)


def tagged(workspace, doc_id):
    return [
        (row["text"], row["type"], row["tagger_version"])
        for row in workspace.rows("mentions")
        if row["doc_id"] == doc_id
    ]


@pytest.fixture(scope="module")
def taught(tmp_path_factory, kb_file, downloaded):
    """A small tagger learns places in this process, and then ships on Ray."""
    home = tmp_path_factory.mktemp("taught")
    flag = "--workspace", home / "ws"
    places, ships = sentences(home / "a.jsonl", 60, place="LOC"), sentences(home / "b.jsonl", 60, ship="SHIP")
    run("learn", *flag, "--kb", kb_file, "--train", places, "--model", downloaded["encoder"], "--engine", "local")
    workspace = Workspace.open(home / "ws", settings={"batch_size": 1})
    workspace.ingest(
        [{"id": "old", "text": "The ferry Kestrel left Bergen at noon."}, doc("given", "The [ferry] Osprey.")]
    )
    return workspace, flag, run("learn", *flag, "--train", ships)


def test_learn_reports_each_type_and_leaves_an_ordinary_model(taught):
    workspace, flag, done = taught
    rows = {line.split()[0]: line.split()[2:5] for line in done.stdout.splitlines()[1:3]}
    assert (rows["LOC"][0], rows["LOC"][2], rows["SHIP"][0], rows["SHIP"][2]) == ("100.0", "agreement", "0.0", "F1")
    assert min(float(rows[name][1]) for name in rows) > 80
    assert "Teacher" in done.stderr
    versions = json.loads(run("models", "list", "--json", *flag).stdout)["versions"]
    assert [each["active"] for each in versions if each["kind"] == "tagger"] == [False, False, True]
    model = transformers.AutoModelForTokenClassification.from_pretrained(workspace._folder.tagger(2))
    assert list(model.config.id2label.values()) == ["O", "B-LOC", "I-LOC", "B-SHIP", "I-SHIP"]
    assert sorted(path.name for path in workspace._folder.tagger(2).parent.iterdir()) == ["1", "2"]


def test_stored_documents_are_tagged_again_on_request(taught):
    workspace, flag, _ = taught
    assert tagged(workspace, "old") == [("Bergen", "LOC", 1)]
    assert "1 document again; the mentions of 1 changed" in run("retag", *flag).stdout
    assert tagged(workspace, "old") == [("Kestrel", "SHIP", 2), ("Bergen", "LOC", 2)]
    assert [row["source"] for row in workspace.rows("mentions") if row["doc_id"] == "old"] == ["new", "kb"]
    assert tagged(workspace, "given") == [("ferry", None, None)]
    assert workspace.ingest([{"id": "old", "text": "The ferry Kestrel left Bergen at noon."}]).skipped == 1


def test_a_running_ingestion_takes_up_a_version_between_two_batches(taught):
    workspace, _, _ = taught
    inbox = Inbox.open(workspace._folder)

    def records():
        for at in range(4):
            if at in (1, 3):  # the command waits for the end of this batch
                inbox.send("promote", Promote(model="tagger", version={1: 1, 3: 2}[at]).model_dump_json(), "test")
            yield {"id": f"live{at}", "text": f"The ferry Marlin left Lisbon at {at}."}
        yield {"id": "live4", "text": "The ferry Marlin left Lisbon at 4."}

    with closing(inbox):
        assert workspace.ingest(records()).documents == 5
    assert [tagged(workspace, f"live{at}")[-1][2] for at in range(5)] == [2, 2, 1, 1, 2]
    assert [len(tagged(workspace, f"live{at}")) for at in range(5)] == [2, 2, 1, 1, 2]


def test_a_fresh_start_that_lacks_the_learnt_types_is_not_promoted(workspace, downloaded, tmp_path):
    def learn(model, kind):
        train = sentences(tmp_path / "train.jsonl", 4, place=kind)
        return train_and_install(workspace._folder, read_labelled(train), [], model, train_here, silent)[1]

    learn(Settings().encoder, "PORT")
    afresh = learn(str(downloaded["encoder"]), "TOWN")
    assert "PORT: learnt earlier" in afresh.verdict.forgotten[0]
    assert workspace.status()["tagger_version"] == 1
    assert learn(Settings().encoder, "TOWN").types == ("PORT", "TOWN")


def test_a_type_with_a_space_is_not_taken_for_its_words(workspace, tmp_path):
    def learn(model, **types):
        train = read_labelled(sentences(tmp_path / "train.jsonl", 4, **types))
        model = str(save_bert(tmp_path / model))
        return train_and_install(workspace._folder, train, [], model, train_here, silent)[1]

    assert learn("first", ship="ship name").types == ("ship name",)
    afresh = learn("second", ship="ship", person="person name")
    assert afresh.verdict.forgotten[0].startswith("ship name: learnt earlier")
    assert workspace.status()["tagger_version"] == 1


def test_a_tagger_that_forgot_is_kept_but_not_promoted(taught, tmp_path):
    workspace, flag, _ = taught
    # These labels call the places ports, while dev holds them to be places still.
    train, dev = sentences(tmp_path / "a.jsonl", 40, place="PORT"), sentences(tmp_path / "b.jsonl", 40, place="LOC")
    done = run("learn", *flag, "--train", train, "--dev", dev, "--engine", "local")
    assert "not promoted" in done.stdout
    assert workspace.status()["tagger_version"] == 2
    assert workspace._folder.tagger(3).is_dir()


def test_naming_the_tagger_that_was_taught_goes_on_from_what_it_learnt(taught, tmp_path):
    base = str(taught[0]._folder.tagger(1))
    folder = Workspace.open(tmp_path / "ws", settings={"tagger": base})._folder

    def learn(model, **types):
        train = read_labelled(sentences(tmp_path / "train.jsonl", 4, **types))
        version, report = train_and_install(folder, train, [], model, train_here, silent)
        send(folder, Promote(model="tagger", version=version))
        return report.types

    learn(None, ship="SHIP")
    assert set(learn(base, person="PER")) == {"LOC", "PER", "SHIP"}


def test_an_address_cannot_go_with_the_local_engine(tmp_path):
    flags = "--workspace", tmp_path, "--train", "none.conll", "--engine", "local", "--address", "127.0.0.1:1"
    assert "cannot go with --engine local" in run("learn", *flags, status=2).stderr
