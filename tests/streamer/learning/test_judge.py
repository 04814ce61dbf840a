import pytest

from streamer.learning.judge import Judge
from streamer.learning.scoring import gold_spans
from streamer.learning.tagger import TrainableTagger
from streamer.learning.tags import CorpusSpan, TagSet
from streamer.learning.verdict import Margins, compare_taggers
from streamer.progress import silent
from streamer.records import Document

ALL = ["city", "person", "ship"]


@pytest.mark.parametrize(("taken", "promotable"), [({"ship"}, True), ({"ship", "city"}, False)])
def test_a_new_type_may_take_only_the_mentions_that_its_labels_predict(
    taken, promotable, calls_ships_cities, sentences
):
    stream = sentences(200, ALL, 4)
    unlabelled = [Document(id=sentence.id, text=sentence.text) for sentence in stream]
    judge = Judge(TrainableTagger.load(calls_ships_cities), unlabelled, sentences(200, ["ship"], 1), ["ship"], silent)
    after = [span._replace(type="ship") if span.type in taken else span for span in gold_spans(stream, ALL)]
    options = {"old_types": ALL[:2], "taught": ["ship"], "chance": judge.chance, "margins": Margins()}
    assert compare_taggers(unlabelled, judge.spans_to_keep(after), after, **options).promotable == promotable


def test_a_mention_is_likely_only_with_its_type_and_both_edges_and_less_so_from_a_foreign_tagger(old_tagger):
    tagger, scored = TrainableTagger.load(old_tagger), [Document(id="d", text="It rained in New York all week .")]
    judge, right = Judge(tagger, scored, [], ["ship"], silent), CorpusSpan(0, 13, 21, "city")
    wrong = [right._replace(end=16), right._replace(start=17), right._replace(end=25), right._replace(type="person")]
    assert max(map(judge.chance, wrong)) < 0.1 < 0.9 < (chance := judge.chance(right))
    tagger.tags = TagSet(tagger.tags.types)
    foreign = Judge(tagger, scored, [], ["ship"], silent).chance(right)
    assert foreign / (1 - foreign) == pytest.approx(chance / (1 - chance) / 20, rel=0.01)
