import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from seqeval.metrics import f1_score

from streamer.learning.scoring import Shifts, confusion_matrix, f1_by_type, macro_f1, micro_f1
from streamer.learning.tags import CorpusSpan, TagSet
from streamer.learning.verdict import Margins, compare_taggers
from streamer.records import PARTLY_LABELLED, Document, Mention

TAGS = TagSet(("a", "b", "c"))
tag = st.integers(0, len(TAGS) - 1)


@settings(deadline=None)
@given(st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=8), min_size=1, max_size=5))
def test_f1_equals_seqeval(corpus):
    words = np.array([(number, at, at + 1) for number, sentence in enumerate(corpus) for at in range(len(sentence))])
    texts, pairs = ["x" * len(sentence) for sentence in corpus], np.concatenate(corpus)
    spans = [TAGS.decode(texts, words, np.eye(len(TAGS))[pairs[:, side]]) for side in (0, 1)]
    names = [[[TAGS.names[pair[side]] for pair in sentence] for sentence in corpus] for side in (0, 1)]
    assume(any(spans))
    assert macro_f1(f1_by_type(*spans)) == pytest.approx(100 * f1_score(*names, average="macro", zero_division=0))
    assert micro_f1(*spans) == pytest.approx(100 * f1_score(*names, zero_division=0))


def test_confusion_and_shifts_count_words():
    gold, predicted = np.array([1, 2, 3, 0, 0, 5, -1]), np.array([0, 0, 5, 6, 1, 6, 5])
    counts = confusion_matrix(gold, predicted, TAGS)
    assert counts.tolist() == [[0, 1, 0, 1], [2, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert Shifts.from_confusion(counts, old_types=2) == Shifts(old_to_outside=2, outside_to_new=1, old_to_new=1)


def spans(name, starts):
    return [CorpusSpan(0, start, start + 1, name) for start in starts]


def verdict(gold, before, after, chance=lambda span: 1.0):
    mentions = tuple(Mention(start=span.start, end=span.end, type=span.type) for span in gold)
    document = Document(id="d", text="x" * 1000, mentions=mentions)
    return compare_taggers(
        [document], before, after, old_types=["a", "b"], taught=["c"], chance=chance, margins=Margins()
    )


def test_correcting_the_teacher_on_the_new_type_is_not_forgetting():
    result = verdict(spans("c", [0]), spans("a", [0, 1]), spans("c", [0]) + spans("a", [1]))
    assert [(row.type, row.measure, row.before, row.after) for row in result.scores] == [
        ("a", "agreement", 100, 100),
        ("c", "f1", 0, 100),
    ]
    assert result.promotable


def test_labels_of_an_old_type_outrank_agreement():
    assert verdict(spans("a", [1, 2]), spans("a", [1, 7]), spans("a", [1, 2])).promotable
    worse = verdict(spans("a", [1, 2]), spans("a", [1, 2]), spans("a", [1, 7]))
    assert worse.forgotten == ("a: f1 fell from 100.0 to 50.0, over 5 points",)


@pytest.mark.parametrize(("lost", "promotable"), [(2, True), (30, False)])
def test_a_lost_type_is_judged_alone_only_with_enough_mentions(lost, promotable):
    kept = spans("a", range(100, 900))
    assert verdict([], kept + spans("b", range(lost)), kept).promotable == promotable


@pytest.mark.parametrize(("chance_of_lost", "promotable"), [(0.9, False), (0.5, True)])
def test_lost_mentions_cost_as_much_as_they_were_likely_to_be_right(chance_of_lost, promotable):
    result = verdict(
        [], spans("a", range(100)), spans("a", range(90)), lambda span: 0.9 if span.start < 90 else chance_of_lost
    )
    assert result.scores[0].after == pytest.approx(200 * 90 / 190)
    expected = 81 + 10 * chance_of_lost - 200 * 81 / 190
    assert result.estimated_loss == pytest.approx(expected)
    assert result.promotable == promotable


def test_invented_mentions_are_a_loss_too():
    result = verdict([], spans("a", range(100)), spans("a", range(110)), lambda span: float(span.start < 100))
    assert result.forgotten == (
        "a: agreement fell from 100.0 to 95.2, which costs an estimated 4.8 points of F1, over 3.5",
    )


def taught_again(before, after, extra=None):
    """Eight mentions of `a` are labelled in the first document. The second is unlabelled."""
    mentions = tuple(Mention(start=start, end=start + 1, type="a") for start in range(8))
    documents = [
        Document(id="d", text="x" * 99, mentions=mentions, extra=extra or {}),
        Document(id="e", text="x" * 999),
    ]
    return compare_taggers(
        documents, before, after, old_types=["a"], taught=["a"], chance=lambda _: 1, margins=Margins()
    )


@pytest.mark.parametrize(("in_stream", "promotable"), [(200, True), (50, False)])
def test_a_type_taught_again_is_judged_by_the_stream_and_not_by_a_few_labels(in_stream, promotable):
    stream = [CorpusSpan(1, start, start + 1, "a") for start in range(200)]
    result = taught_again(spans("a", range(8)) + stream[:100], spans("a", range(7)) + stream[:in_stream])
    assert result.promotable == promotable


def test_a_type_taught_again_may_not_lose_most_of_its_few_labels():
    assert taught_again(spans("a", range(8)), spans("a", range(2))).forgotten == (
        "a: f1 fell from 100.0 to 40.0, over 25 points",
    )


def test_an_unmarked_name_in_a_partly_labelled_document_is_no_mistake():
    assert taught_again(spans("a", range(8)), spans("a", range(20)), PARTLY_LABELLED).scores[0].after == 100
