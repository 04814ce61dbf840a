"""A KB of any size, of people, firms and places, with vectors that are drawn in clusters and not encoded.

An entity depends on its number alone. Its name is made of Faker's given names and surnames, half of the surnames
spliced from two, so that words and trigrams are as unevenly common as in a real KB.
"""

from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from importlib import import_module
from pathlib import Path
from struct import unpack

import numpy as np
import pyarrow as pa

from streamer.kb.indexing import Embedded
from streamer.kb.table import SCHEMA
from streamer.records import Entity
from streamer.vectors import Vectors, quantise

DIMENSION = 384
_PART = 65_536
_CLUSTERS = 2_000
_LOCALES = ("en_US", "en_GB", "de_DE", "es_ES", "fr_FR", "it_IT", "nl_NL", "sv_SE")
_TRADES = ("Shipping", "Foods", "Bank", "Holdings", "Motors", "University", "Records", "Airways", "Press", "Mining")
_LANDMARKS = ("River", "County", "Island", "Bay", "Valley", "Park", "Station", "Township", "Lake", "Heights")
_CALLINGS = ("painter", "footballer", "chemist", "politician", "singer", "novelist", "engineer", "judge", "actor")


@cache
def _listed(attribute: str) -> list[str]:
    providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in _LOCALES)
    return sorted({name for provider in providers for name in getattr(provider, attribute) if name.isalpha()})


def entity(number: int) -> dict[str, str]:
    """Make the `id`, `title`, `description` and `type` of an entity."""
    draws = unpack("8I", blake2b(str(number).encode(), digest_size=32).digest())
    given, surnames = _listed("first_names"), _listed("last_names")
    one, other, third, town = (surnames[draw % len(surnames)] for draw in draws[:4])
    spliced = one[: len(one) // 2 + 1] + other[len(other) // 2 :]
    if draws[4] % 4 < 2:
        title = f"{given[draws[5] % len(given)]} {spliced if draws[4] % 2 else one}"
        kind, what = "PER", _CALLINGS[draws[6] % len(_CALLINGS)]
    elif draws[4] % 2:
        title, kind, what = f"{spliced} {third} {_TRADES[draws[6] % len(_TRADES)]}", "ORG", "firm"
    else:
        title, kind, what = f"{spliced} {_LANDMARKS[draws[6] % len(_LANDMARKS)]}", "LOC", "place"
    description = f"A {what} of {town}ville."
    return {"id": str(number), "title": title, "description": description, "type": kind}


def write_kb(size: int, path: Path) -> None:
    """Write the first entities as the table that reading a KB's file would give."""
    with pa.ipc.new_file(str(path), SCHEMA) as file:
        for start in range(0, size, _PART):
            rows = [
                entity(number) | {"aliases": (), "replaces": ()} for number in range(start, min(size, start + _PART))
            ]
            file.write_table(pa.Table.from_pylist(rows, SCHEMA))


@cache
def _centres() -> Vectors:
    directions = quantise(np.random.default_rng(0).standard_normal((_CLUSTERS, DIMENSION), np.float32))
    return np.asarray(np.rint(0.78 * directions), np.int8)


def vectors(seed: int, count: int) -> Vectors:
    """Draw clustered vectors. The members of a cluster have a cosine of about 0.6, and all nearly one length."""
    draw = np.random.default_rng([1, seed])
    noise = draw.integers(-21, 22, (count, DIMENSION), np.int8)
    return np.asarray(noise + _centres()[draw.integers(_CLUSTERS, size=count)], np.int8)


def drawn(part: Sequence[Entity]) -> Embedded:
    """Take the place of the encoder for one part of the KB."""
    own = vectors(int(part[0].id), len(part))
    return own, own, [1] * len(part)
