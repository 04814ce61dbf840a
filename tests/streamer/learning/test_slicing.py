import pytest

from streamer.errors import InputError
from streamer.learning.slicing import plan_tasks, slice_sentences
from streamer.records import Document, Mention


def sentence(number, types):
    mentions = tuple(Mention(start=at, end=at + 1, type=name) for at, name in enumerate(types))
    return Document(id=str(number), text="xxxx", mentions=mentions)


def test_tasks_take_the_types_alphabetically():
    assert plan_tasks(list("ecbda"), first=3, step=1) == [("a", "b", "c"), ("d",), ("e",)]


@pytest.mark.parametrize(("first", "step", "cause"), [(0, 1, "at least 1"), (6, 1, "5 types"), (2, 2, "divide")])
def test_impossible_plans_are_refused(first, step, cause):
    with pytest.raises(InputError, match=cause):
        plan_tasks(list("abcde"), first=first, step=step)


def test_a_sentence_goes_to_its_rarest_type_with_room_and_keeps_only_that_tasks_labels():
    corpus = [sentence(number, types) for number, types in enumerate(["aab", "ab", "aba", "", "a"])]
    slices = slice_sentences(corpus, [["a"], ["b"]])
    assert [[(s.id, [m.type for m in s.mentions]) for s in own] for own in slices] == [
        [("2", ["a", "a"]), ("3", [])],
        [("0", ["b"]), ("1", ["b"])],
    ]


def test_too_few_sentences_are_refused():
    with pytest.raises(InputError, match="too few"):
        slice_sentences([sentence(0, "ab")], [["a"], ["b"]])
