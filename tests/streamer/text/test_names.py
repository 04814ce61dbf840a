"""Names taken apart and paired off, and the clues around them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.linking.features.agreement import AGREEMENT, agreement
from streamer.text.clues import Clues, clues_around, described_clues
from streamer.text.parts import loose_keys, variants


@pytest.mark.parametrize(
    ("one", "other", "feature"),
    [
        ("Bob Tennison", "Robert Tennison", "by_nickname"),
        ("Ashcombe, J.R.", "John Robert Ashcombe", "by_initial"),
        ("Dr. Ada Quill", "Quill Ada", "all_paired"),
        ("Yuri Kovalevsky", "Iurii Kovalevskiy", "all_paired"),
        ("TGF-\u03b2", "TGF-beta", "all_paired"),
        ("Fund II", "Fund 2", "all_paired"),
        ("Quillon Pty Limited", "Quillon", "all_paired"),
        ("Laura T. Whitcombe", "Laura Whitcombe", "middle_name"),
        ("Sony DPF-D70 Frame", "Photo Frame - DPFD70", "shared_code"),
        ("Colin Oakhurst", "Martin Oakhurst", "given_names_differ"),
        ("Daniel Roux", "Danielle Roux", "genders_differ"),
        ("Al Brandt Jr.", "Al Brandt Senior", "generations_differ"),
        ("Alan Wood", "Alan Woods", "final_s"),
        ("type 1 diabetes", "type II diabetes", "markers_differ"),
        ("hypotension", "hypertension", "opposites"),
        ("non-Hodgkin lymphoma", "Hodgkin lymphoma", "negated"),
        ("Disney+", "Disney", "signs_differ"),
        ("Acme Foods Ireland", "Acme Foods", "branch"),
    ],
)
def test_what_two_names_agree_or_conflict_in_is_found_in_either_order(one, other, feature):
    column = AGREEMENT.names.index(feature)
    assert agreement(one, other)[column] > 0 and agreement(other, one)[column] > 0
    assert not agreement(one, "Zorvex Labs")[column] > 0 or feature in ("negated", "signs_differ")


def clues_of(marked, year=None):
    start, end = marked.index("["), marked.index("]") - 1
    return clues_around(marked.replace("[", "").replace("]", ""), [(start, end)], [], year)


def test_stated_facts_are_read():
    assert clues_of("Mrs [Quill], 41, spoke.", 2020)[3:] == (41, 1979, "female")
    assert clues_of("[Ada Quill] (born 3 May 1950) spoke.").born == 1950
    assert clues_of("[Ada Quill], a nine-year-old pupil, won.").age == 9
    assert clues_of("[Ada Quill] paid 41, then left.")[3:] == (None, None, "")
    assert described_clues("Ada Quill", "", {"DOB": "03/05/1950", "sex": "F"})[4:] == (1950, "female")


def test_clues_are_bounded_and_survive_storage():
    crowd = ", ".join(f"Ann{letter} Berg{letter}" for letter in "abcdefghijklmnopqrstuvwxyz" * 40)
    clues = clues_of(f"{crowd}, [Ada Quill] (Oslo University), {crowd}")
    assert len(clues.packed()) < 750 and "oslo" in clues.label and "anna berga" in clues.names
    assert Clues.unpacked(clues.packed()) == clues


@given(st.text(min_size=1, max_size=30), st.text(max_size=30))
def test_any_text_can_be_a_name(one, other):
    assert agreement(one, other).shape == (len(AGREEMENT.names),)
    assert all(variants(one)) and all(loose_keys(one))
    assert clues_around(one + other, [(0, len(one))], [other], 2020).words is not None
