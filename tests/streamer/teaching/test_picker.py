import pytest

from streamer.models.embedder import Embedder
from streamer.models.network import Hardware, Model
from streamer.models.prepare import prepare
from streamer.teaching.chunks import Passage, cut_chunks
from streamer.teaching.picker import Picker

CARS = ["Ford Mustang", "Toyota Corolla", "Honda Civic", "Audi A4", "Nissan Micra", "Fiat Panda"]
OTHERS = [
    f"{person} {deed} in {city}."
    for person in ("Anna Smith", "John Brown", "Laura Clark", "Peter Jones")
    for deed in ("gave a speech", "was born", "opened a school")
    for city in ("Oslo", "Lima", "New York")
]
TEXTS = [*OTHERS, *(f"She drove her new {car} to work." for car in CARS)]


@pytest.fixture(scope="module")
def picker():
    picker = Picker(
        Embedder(Model.load(prepare("sentence-transformers/all-MiniLM-L6-v2", "encoder", "auto"), Hardware()))
    )
    for part in (TEXTS[:10], [], TEXTS[10:]):
        picker.add([Passage(text) for text in part])
    return picker


def guessed(offers):
    return [[TEXTS[offer.passage][start:end] for start, end in offer.spans] for offer in offers]


@pytest.mark.parametrize(
    ("text", "found", "chunks"),
    [
        ("The Boeing 747-400 landed in 1999.", (), ["Boeing 747-400", "landed"]),
        (
            "Storms sank the Bank of Norland's iPhone.",
            ((16, 31, "ORG"),),
            ["Storms", "sank", "Bank of Norland", "iPhone"],
        ),
        ("昨天辽宁号到。", ((2, 5, None),), ["昨", "天", "辽宁号", "到"]),
        ("", (), []),
    ],
)
def test_a_passage_is_cut_into_names_and_telling_words(text, found, chunks):
    assert [text[start:end] for start, end in cut_chunks(Passage(text, found))] == chunks


def test_examples_that_the_pool_lacks_lead_to_their_like(picker):
    (offer,) = picker.offer(["Volkswagen Golf", "Mazda 3", "Kia Rio"], {}, count=1)
    assert offer.passage >= len(OTHERS)


def test_answers_teach_the_guess_and_are_not_offered_again(picker):
    answers = {0: [], 20: [], **{len(OTHERS) + n: [(18, 18 + len(car))] for n, car in enumerate(CARS[:4])}}
    offers = picker.offer(["Ford Mustang"], answers, skipped={len(TEXTS) - 1}, count=100)
    assert {offer.passage for offer in offers} == set(range(len(TEXTS) - 1)) - set(answers)
    assert [names for names in guessed(offers) if names] == [["Nissan Micra"]]


def test_without_examples_or_answers_passages_come_unmarked(picker):
    assert guessed(picker.offer([], {}, count=2)) == [[], []]


def test_a_pool_with_nothing_left_to_sample_still_offers(picker):
    answers = {number: [] for number in range(len(TEXTS))}
    assert picker.offer(["Ford Mustang"], answers) == []
