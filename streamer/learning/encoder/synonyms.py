"""Splits a KB's names into those that the encoder is trained on and the synonyms that it is tried on."""

import random
from dataclasses import dataclass

import numpy as np

from streamer.kb.entry import Entry
from streamer.linking.overlay import Overlay
from streamer.records import Entity
from streamer.text.names import name_of
from streamer.vectors import Indices, Vectors

_MOST_ENTITIES = 100_000
_MOST_HELD_OUT = 1_000
_HOLD_OUT_ONE_IN = 3  # of the entities with a synonym


@dataclass(frozen=True, slots=True)
class HeldOut:
    """A name that training never sees, with its entity."""

    text: str
    entity: Entity


@dataclass(frozen=True)
class Synonyms:
    """The names to train on, each with the number of its entity and its vector, and those that are not.

    `absent` are as many as `held_out`. Training sees no name of their entities, as it sees none of a new entity.
    """

    names: list[str]
    owners: Indices
    vectors: Vectors
    held_out: list[HeldOut]
    absent: list[HeldOut]


def split_synonyms(overlay: Overlay) -> Synonyms:
    """Split the KB as it is now, or a sample of a large one. The same KB is always split alike."""
    rng, snapshot = random.Random(0), overlay.snapshot
    rows = sorted(rng.sample(range(len(snapshot)), min(len(snapshot), _MOST_ENTITIES)))
    changed = overlay.retired.keys() | overlay.added.keys()
    entries = [entry for entry in snapshot.entries(rows) if entry.entity.id not in changed]
    entries += overlay.added.values()
    plural = [number for number, entry in enumerate(entries) if len(entry.names) > 1]
    chosen = rng.sample(plural, min(_MOST_HELD_OUT, len(plural) // _HOLD_OUT_ONE_IN))
    withheld = {number: rng.randrange(1, len(entries[number].names)) for number in chosen}
    others = rng.sample([number for number in range(len(entries)) if number not in withheld], len(withheld))
    absent = {number: HeldOut(rng.choice(entries[number].names).text, entries[number].entity) for number in others}
    kept = [
        (number, place)
        for number, entry in enumerate(entries)
        for place in range(len(entry.names))
        if place != withheld.get(number) and number not in absent
    ]
    return Synonyms(
        names=[entries[number].names[place].text for number, place in kept],
        owners=np.array([number for number, _ in kept], dtype=np.int64),
        vectors=np.array([entries[number].name_vectors[place] for number, place in kept], dtype=np.int8),
        held_out=[_hold_out(entries[number], place) for number, place in withheld.items()],
        absent=list(absent.values()),
    )


def _hold_out(entry: Entry, place: int) -> HeldOut:
    """Take the name out of its entity's aliases."""
    name = entry.names[place]
    aliases = tuple(alias for alias in entry.entity.aliases if name_of(alias).key != name.key)
    return HeldOut(name.text, entry.entity.model_copy(update={"aliases": aliases}))
