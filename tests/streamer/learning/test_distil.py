import shutil

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from streamer import Workspace
from streamer.errors import InputError
from streamer.learning.adaptation.adapt import adapt_workspace
from streamer.learning.distillation.student import fix_vectors, make_student
from streamer.learning.distillation.training import DistillationJob, _with_strict_types
from streamer.learning.jobs import train_here
from streamer.learning.tagger import TrainableTagger
from streamer.learning.tags import TagSet
from streamer.learning.windows import Window
from tests.support import run, write_lines

TEXT = "The mayor of Lima thanked Anna Smith ."


@pytest.fixture(scope="module")
def opened(old_tagger, small_encoder, tmp_path_factory):
    """Opens a workspace whose tagger has two layers, and whose encoder has one."""
    encoder = tmp_path_factory.mktemp("one-layer")
    AutoModel.from_pretrained(small_encoder, num_hidden_layers=1).save_pretrained(encoder)
    AutoTokenizer.from_pretrained(small_encoder).save_pretrained(encoder)
    settings = {"tagger": str(old_tagger), "encoder": str(encoder), "runtime": "torch"}
    return lambda: Workspace.open(tmp_path_factory.mktemp("distil") / "ws", settings=settings)


@pytest.fixture(scope="module")
def texts(sentences):
    drawn = [sentence.text for sentence in sentences(1_050, (), seed=1)]
    return [" ".join(drawn[start : start + 3]) + f" Page {start} ." for start in range(0, len(drawn), 3)]


@pytest.fixture(scope="module")
def distilled(opened, texts):
    workspace = opened()
    home = workspace._folder.path
    file = write_lines(home.with_name("texts.jsonl"), [{"text": text} for text in texts])
    return workspace, run("adapt", "--distil", "--workspace", home, "--text", file, "--minutes", 1, "--engine", "local")


@pytest.fixture
def copied(distilled, tmp_path):
    return Workspace(shutil.copytree(distilled[0]._folder.path, tmp_path / "ws"))


def found(workspace, text):
    workspace.ingest([{"id": text, "text": text}])
    return [
        (row["text"], row["type"], row["tagger_version"]) for row in workspace.rows("mentions") if row["doc_id"] == text
    ]


def test_the_student_is_a_smaller_version_that_finds_what_its_teacher_does(distilled, copied):
    assert "50% of the old one's arithmetic" in distilled[1].stdout
    assert "Tagger version 1 is in use" in distilled[1].stdout
    assert TrainableTagger.load(copied._folder.tagger(1)).network.config.num_hidden_layers == 1
    assert found(copied, TEXT) == [("Lima", "city", 1), ("Anna Smith", "person", 1)]


def test_a_student_is_not_distilled_again_nor_the_same_one_made_twice(copied, texts):
    assert "small already" in copied.adapt(texts, distil=True, minutes=1)["tagger"]
    assert copied.rollback("tagger")["version"] == 0
    assert "version 1 was distilled" in copied.adapt(texts, distil=True, minutes=1)["tagger"]


def test_learn_goes_on_from_the_student(copied, sentences):
    assert copied.learn(sentences(40, ["ship"]))["report"]["from"] == "version 1"
    assert {kind for _, kind, _ in found(copied, "The Titanic sailed from Oslo at dawn .")} == {"ship", "city"}


def test_a_student_that_disagrees_is_kept_but_not_promoted(opened, texts):
    def hurried(job, output, progress):
        return train_here(DistillationJob(**vars(job) | {"tokens": 50}), output, progress)

    workspace = opened()
    assert adapt_workspace(workspace._folder, texts, hurried, distil=True).tagger.verdict.forgotten
    assert [row["active"] for row in workspace.versions() if row["kind"] == "tagger"] == [True, False]


def test_text_that_cannot_teach_a_student_is_refused_with_the_cause(opened, texts):
    workspace = opened()
    assert "no text" in workspace.adapt(distil=True)["tagger"]
    assert "too little text" in workspace.adapt(texts[:50], distil=True)["tagger"]
    cities = [f"It rained in Oslo all week . It rained in Lima all week . Page {page} ." for page in range(600)]
    assert "hardly mentions person" in workspace.adapt(cities, distil=True)["tagger"]
    with pytest.raises(InputError, match="teaches no types"):
        workspace.adapt(texts, distil=True, types="ship")


@pytest.mark.parametrize(("tokens", "windows", "epochs"), [(2_000, 5, 3), (6_000, 10, 5), (90_000, 10, 8)])
def test_the_budget_limits_the_text_and_then_the_epochs(tmp_path, tokens, windows, epochs):
    job = DistillationJob("", [], [], tokens, 1.0, tmp_path)
    planned, training = job._plan([Window(range(100), [], [])] * 10)
    assert (len(planned), training.epochs) == (windows, epochs)


def test_only_types_that_the_teacher_opens_with_b_become_strict():
    tags = TagSet(("BIO", "IOB1", "guessed"))
    teacher = ["O", "B-BIO", "I-BIO", "I-BIO", "O", "B-BIO", "O", "I-IOB1", "B-IOB1", "O", "I-IOB1", "O", "B-guessed"]
    assert _with_strict_types(tags, torch.tensor([*map(tags.names.index, teacher)]), ["guessed"]).strict == ("BIO",)


def test_a_student_of_an_uncased_encoder_sees_case(downloaded, small_encoder):
    teacher, encoder = TrainableTagger.load(downloaded["tagger"]), TrainableTagger.load(small_encoder)
    student = make_student(teacher, small_encoder)
    ids = torch.tensor(teacher.tokenizer.convert_tokens_to_ids(["bank", "Bank"]))
    before = student.network.get_input_embeddings()(ids)
    fix_vectors(student)
    small, capital = student.network.get_input_embeddings().weight[ids]
    assert torch.allclose(torch.stack([small, capital]), before, atol=1e-6)
    assert small.equal(encoder.network.get_input_embeddings().weight[encoder.tokenizer.vocab["bank"]])
    assert 0.8 < torch.cosine_similarity(small, capital, dim=0) < 0.99
