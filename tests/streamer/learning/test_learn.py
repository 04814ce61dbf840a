import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

from streamer.detection.tagger import Tagger
from streamer.errors import InputError
from streamer.learning import tagger as tagger_module
from streamer.learning.checkpoints import Checkpoints
from streamer.learning.learn import learn_types
from streamer.learning.methods import DEFAULT, DISTANT, FINETUNE, Training
from streamer.learning.prototypes import FILE_NAME, load_prototypes
from streamer.learning.scoring import f1_by_type, gold_spans
from streamer.learning.tagger import TrainableTagger
from streamer.learning.teacher import LocalTeacher
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from streamer.records import Document, Mention

ALL = ["city", "person", "ship"]


def after(report):
    return {row.type: row.after for row in report.verdict.scores}


@pytest.fixture(scope="module")
def with_ships(old_tagger, sentences, tmp_path_factory):
    output = tmp_path_factory.mktemp("taggers") / "ships"
    return learn_types(old_tagger, sentences(60, ["ship"], 1), output, dev=sentences(60, ALL, 2))


def test_default_learns_ships_and_keeps_the_unlabelled_old_types(with_ships):
    assert (with_ships.types, with_ships.taught, with_ships.scored_on) == (tuple(ALL), ("ship",), "dev")
    assert [(row.measure, row.is_new) for row in with_ships.verdict.scores] == [("f1", False)] * 2 + [("f1", True)]
    assert min(after(with_ships).values()) > 90
    assert with_ships.verdict.promotable


def test_thirty_sentences_teach_a_type_and_cost_the_old_ones_at_most_five_points(old_tagger, sentences, tmp_path):
    report = learn_types(old_tagger, sentences(30, ["ship"], 1), tmp_path / "new", dev=sentences(60, ALL, 2))
    assert max(row.before - row.after for row in report.verdict.scores if not row.is_new) <= 5
    assert after(report)["ship"] > 80
    assert report.verdict.promotable


def test_scoring_finds_the_mentions_that_ingestion_finds(old_tagger, sentences):
    long = " ".join(sentence.text for sentence in sentences(90, [], 3))
    texts = [long, "", "Maria flew to New\n\nYork.", "It rained in Bogota\u0301, \u6771\u4eac and San-Diego."]
    ingestion = Tagger(Model.load(prepare(str(old_tagger), "tagger", "torch"), Hardware()))
    expected = [(index, s.start, s.end, s.type) for index, spans in enumerate(ingestion.tag(texts)) for s in spans]
    assert len(expected) > 80
    assert TrainableTagger.load(old_tagger).find(texts) == expected


def test_the_trainer_imports_without_ray_faiss_or_onnx_runtime():
    code = "import sys; sys.modules.update(ray=None, faiss=None, onnxruntime=None); import streamer.learning.learn"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_fine_tuning_forgets_and_is_kept_but_not_promotable(old_tagger, sentences, tmp_path):
    report = learn_types(old_tagger, sentences(120, ["ship"], 1), tmp_path / "new", method=FINETUNE)
    assert report.scored_on == "held out"
    assert max(after(report)["city"], after(report)["person"]) < 30
    assert not report.verdict.promotable
    assert "agreement fell" in report.verdict.forgotten[0]
    assert TrainableTagger.load(report.folder).tags.types == tuple(ALL)


def test_the_result_is_an_ordinary_token_classifier_without_pickles(with_ships):
    model = AutoModelForTokenClassification.from_pretrained(with_ships.folder)
    assert list(model.config.id2label.values()) == ["O", *(f"{p}-{name}" for name in ALL for p in "BI")]
    tag = pipeline(
        "ner", model, tokenizer=AutoTokenizer.from_pretrained(with_ships.folder), aggregation_strategy="first"
    )
    found = [(entity["entity_group"], entity["word"]) for entity in tag("The Titanic sailed from New York at dawn.")]
    assert found == [("ship", "titanic"), ("city", "new york")]
    assert {path.suffix for path in with_ships.folder.iterdir()} <= {".json", ".safetensors", ".txt"}
    assert [path.name for path in with_ships.folder.parent.iterdir()] == ["ships"]


def test_a_tagger_taught_on_sentences_tags_a_long_document(with_ships, sentences):
    text, mentions = "", []
    for sentence in sentences(100, ALL, 3):
        mentions += [
            m.model_copy(update={"start": m.start + len(text), "end": m.end + len(text)}) for m in sentence.mentions
        ]
        text += sentence.text + " "
    gold = gold_spans([Document(id="d", text=text, mentions=tuple(mentions))], ALL)
    assert min(f1_by_type(gold, TrainableTagger.load(with_ships.folder).find([text])).values()) > 90


def test_more_examples_improve_a_known_type(small_encoder, sentences, tmp_path):
    few = [s for s in sentences(40, ["city", "ship"]) if "sailed" not in s.text and "captain" not in s.text]
    weak = learn_types(small_encoder, few, tmp_path / "weak")
    report = learn_types(weak.folder, sentences(60, ["ship"], 1), tmp_path / "new", dev=sentences(60, ["ship"], 2))
    city, ship = report.verdict.scores
    assert (weak.scored_on, report.types) == ("train", ("city", "ship"))
    assert not ship.is_new
    assert ship.before < ship.after
    assert ship.after > 90
    assert city.measure == "agreement"


def test_rehearsal_holds_old_types_that_the_examples_lack_without_unteaching_the_new(old_tagger, sentences, tmp_path):
    foreign = shutil.copytree(old_tagger, tmp_path / "foreign")
    (foreign / FILE_NAME).unlink()
    train = [sentence for sentence in sentences(200, ["ship"], 1) if "storm" in sentence.text]
    texts = [sentence.text for sentence in sentences(60, [], 4)]
    report = learn_types(foreign, train, tmp_path / "new", dev=sentences(60, ALL, 2), rehearsal=texts)
    assert min(after(report)["city"], after(report)["person"]) > 90
    assert after(report)["ship"] > 70
    assert {prototype.tag for prototype in load_prototypes(report.folder)} == set(range(7))


def test_a_type_takes_over_the_streams_names_that_the_old_tagger_got_wrong(calls_ships_cities, sentences, tmp_path):
    train = [sentence for sentence in sentences(100, ["ship"], 1) if sentence.mentions]
    stream, test = [sentence.text for sentence in sentences(150, [], 4)], sentences(60, ALL, 2)
    report = learn_types(calls_ships_cities, train, tmp_path / "new", rehearsal=stream)
    found = TrainableTagger.load(report.folder).find([sentence.text for sentence in test])
    assert min(f1_by_type(gold_spans(test, ALL), found).values()) > 90
    assert report.verdict.promotable


def test_a_learnt_type_is_strict_in_ingestion_and_after_loading(with_ships):
    assert Model.load(prepare(str(with_ships.folder), "tagger", "torch"), Hardware()).card.strict_types == ALL
    assert TrainableTagger.load(with_ships.folder).tags.strict == tuple(ALL)


def test_a_known_type_in_another_case_is_that_type(old_tagger, tmp_path):
    train = [Document(id="d", text="It rained in Oslo .", mentions=(Mention(start=13, end=17, type="CITY"),))]
    report = learn_types(old_tagger, train, tmp_path / "new", training=Training(epochs=1))
    assert (report.types, report.taught) == (("city", "person"), ("city",))


def test_blank_text_to_score_on_gives_an_empty_verdict(old_tagger, sentences, tmp_path):
    blank = [Document(id="blank", text=" ", mentions=())]
    report = learn_types(
        old_tagger, sentences(8, ["ship"], 1), tmp_path / "new", dev=blank, training=Training(epochs=1)
    )
    assert report.verdict.scores == ()


class Killed(Exception):
    pass


class CountingTeacher(LocalTeacher):
    words = 0

    def score(self, windows, depth):
        self.words += sum(len(window.firsts) for window in windows)
        return super().score(windows, depth)


@pytest.mark.parametrize(("method", "top_layers"), [(DEFAULT, None), (DISTANT, 1)])
def test_a_killed_run_resumes_to_the_same_weights_and_the_teacher_scores_once(
    method, top_layers, old_tagger, sentences, tmp_path
):
    train, teacher, steps = sentences(40, ["ship"], 1), CountingTeacher(TrainableTagger.load(old_tagger)), []
    training = Training(epochs=3, batch_windows=1, top_layers=top_layers)

    def learn(progress, documents=train):
        checkpoints = Checkpoints(tmp_path / "state", every_seconds=0)
        options = {"training": training, "teacher": teacher, "checkpoints": checkpoints, "progress": progress}
        return learn_types(old_tagger, documents, tmp_path / "resumed", method=method, **options)

    def kill(task, done, total):
        steps.extend([done] if task == "training" else [])
        if (task, done) == ("training", 2):
            raise Killed

    # The checkpoint of other documents must not be taken up.
    for documents in (sentences(40, ["ship"], 5), train):
        teacher.words = 0
        with pytest.raises(Killed):
            learn(kill, documents)
    assert not (tmp_path / "resumed").exists()
    learn(lambda task, done, total: steps.extend([done] if task == "training" else []))
    learn_types(old_tagger, train, tmp_path / "unbroken", method=method, training=training)

    assert steps[:8] == [0, 1, 2, 0, 1, 2, 2, 3]
    assert teacher.words == sum(len(sentence.text.split()) for sentence in train)
    resumed, unbroken = (load_file(tmp_path / name / "model.safetensors") for name in ("resumed", "unbroken"))
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)
    assert not (tmp_path / "state").exists()
    old = load_file(old_tagger / "model.safetensors")
    moved = {name.split(".")[3] for name in old if ".layer." in name and not torch.equal(old[name], resumed[name])}
    assert moved == ({"1"} if top_layers else {"0", "1"})


def test_the_top_layer_gives_the_same_features_from_the_teachers_states(old_tagger):
    tagger = TrainableTagger.load(old_tagger)
    windows = tagger.cutter().cut(["Maria flew to Lima on Monday.", "It rained."])
    scores = LocalTeacher(tagger).score(windows, 1)
    states = np.split(scores.states, [len(windows[0].tokens)])
    # The tokens no longer count, as their layer is skipped.
    stored = [replace(w, tokens=w.tokens[::-1].copy(), depth=1, states=s) for w, s in zip(windows, states, strict=True)]
    assert np.allclose(tagger.read(stored)[0], scores.features, atol=0.02)
    assert np.array_equal(tagger.read(windows)[0], scores.features)


def test_the_default_tagger_keeps_its_answers_when_its_head_grows():
    tagger, text = TrainableTagger.load("dslim/distilbert-NER"), "Angela Merkel visited Siemens in Munich."
    tagger.add_types(["ship", "PER"], seed=0)
    assert tagger.tags.types == ("PER", "ORG", "LOC", "MISC", "ship")
    found = [(text[span.start : span.end], span.type) for span in tagger.find([text])]
    assert found == [("Angela Merkel", "PER"), ("Siemens", "ORG"), ("Munich", "LOC")]


def test_mixed_precision_gives_nearly_the_same_float32_features(old_tagger, monkeypatch):
    tagger = TrainableTagger.load(old_tagger, torch.device("cpu"))
    windows = tagger.cutter().cut(["Maria flew to Lima."])
    exact = tagger(windows)
    monkeypatch.setattr(tagger_module, "half_precision", lambda device: torch.bfloat16)
    mixed = tagger(windows)
    assert mixed.dtype == torch.float32
    assert 0 < (mixed - exact).norm() < 0.05 * exact.norm()


def relabelled(folder, copy, labels):
    shutil.copytree(folder, copy)
    config = json.loads((copy / "config.json").read_text())
    config |= {"id2label": dict(enumerate(labels)), "label2id": {name: at for at, name in enumerate(labels)}}
    (copy / "config.json").write_text(json.dumps(config))
    return copy


def test_a_classifier_with_its_labels_in_another_order_keeps_their_meaning(old_tagger, tmp_path):
    original = TrainableTagger.load(old_tagger)
    loaded = TrainableTagger.load(relabelled(old_tagger, tmp_path / "copy", ["I-a", "I-b", "O", "B-b", "I-c"]))
    assert loaded.tags.types == ("a", "b", "c")
    assert torch.equal(loaded.head.weight[[2, 4, 0, 3, 6]], original.head.weight)
    assert loaded.head.bias[[1, 5]].max() < -10


def test_bad_input_is_refused_with_its_cause(old_tagger, sentences, tmp_path):
    train, output = sentences(10, ["ship"]), tmp_path / "new"
    with pytest.raises(InputError, match="no mention with a type"):
        learn_types(old_tagger, sentences(10, []), output)
    with pytest.raises(InputError, match="never overwritten"):
        learn_types(old_tagger, train, old_tagger)
    with pytest.raises(InputError, match="cannot load the model"):
        learn_types(tmp_path, train, output)
    with pytest.raises(InputError, match="must have BIO labels"):
        learn_types(relabelled(old_tagger, tmp_path / "bioes", ["O", "B-a", "I-a", "E-a", "S-a"]), train, output)
    with pytest.raises(InputError, match="epochs must be above 0"):
        Training(epochs=0)
    assert not output.exists()
