import numpy as np
import pytest

from streamer.detection.decoding import Decoder
from streamer.text.words import Word

LABELS = ["O", "B-ship", "I-ship", "B-ORG", "I-ORG"]


@pytest.mark.parametrize(
    ("odds", "loose", "strict"),
    [
        # A doubtful word in the middle no longer breaks a name.
        ([[1, 9, 1, 1, 1], [5, 1, 4, 1, 1], [1, 1, 9, 1, 1]], ["a ship", "c ship"], ["a b c ship"]),
        ([[1, 9, 1, 1, 1], [1, 1, 4, 1, 5], [9, 1, 1, 1, 1]], ["a ship", "b ORG"], ["a b ship"]),
        # An inside tag alone is no name.
        ([[4, 1, 5, 1, 1], [9, 1, 1, 1, 1], [9, 1, 1, 1, 1]], ["a ship"], []),
        # Another type may still open with one.
        ([[1, 1, 1, 1, 9], [9, 1, 1, 1, 1], [1, 9, 1, 1, 1]], ["a ORG", "c ship"], ["a ORG", "c ship"]),
    ],
)
def test_a_strict_type_gets_the_likeliest_whole_mentions(odds, loose, strict):
    text, words = "a b c", [Word(2 * place, 2 * place + 1, place) for place in range(3)]
    for types, expected in (((), loose), (["ship"], strict)):
        spans = Decoder(LABELS, types).decode(text, words, np.log(odds))
        assert [f"{text[span.start : span.end]} {span.type}" for span in spans] == expected
