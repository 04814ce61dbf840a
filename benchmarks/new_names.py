"""A made-up stream of short business news in which most names are new."""

import random
from collections.abc import Iterator
from typing import Any

from faker import Faker

NAMES_A_DOCUMENT = 8
_NEW_SHARE = 0.8
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "or", "el")]
_TRADES = ("Labs", "Shipping", "Foods", "Bank", "Mining", "Motors", "Press", "Energy", "Textiles", "Airways")


def documents(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Yield documents with given mentions of people and firms. One name in five has been met before."""
    draw, faker, met = random.Random(seed), Faker(), list[tuple[str, str]]()
    faker.seed_instance(seed)

    def coined() -> str:
        return "".join(draw.choices(_SYLLABLES, k=3)).title()

    def name() -> tuple[str, str]:
        if met and draw.random() > _NEW_SHARE:
            return draw.choice(met)
        person, firm = f"{faker.first_name()} {coined()}", f"{coined()} {draw.choice(_TRADES)}"
        met.append(draw.choice([(person, "PER"), (firm, "ORG")]))
        return met[-1]

    for number in range(count):
        text, mentions = "", []
        for called, kind in (name() for _ in range(NAMES_A_DOCUMENT)):
            mentions.append({"start": len(text), "end": len(text) + len(called), "type": kind})
            text += f"{called} {faker.sentence(10).lower()} "
        yield {"id": f"d{number}", "text": text, "mentions": mentions}
