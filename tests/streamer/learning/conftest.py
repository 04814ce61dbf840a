"""A real encoder cut down to two layers, and a made-up corpus that it learns in seconds."""

import random
import re
from collections.abc import Callable, Collection
from pathlib import Path

import pytest
from transformers import AutoModel, AutoTokenizer

from streamer.learning.learn import learn_types
from streamer.learning.prototypes import FILE_NAME
from streamer.records import Document, Mention

NAMES = {
    "city": "Oslo|Lima|Paris|Cairo|Madrid|Tokyo|Boston|Dublin|Vienna|New York|San Diego|Hong Kong",
    "person": "Anna Smith|John Brown|Maria|Peter Jones|Laura|David Clark|Susan Miller|James|Emma Wilson",
    "ship": "Titanic|Mayflower|Endeavour|Golden Hind|Bismarck|Discovery|Black Pearl|Beagle|Nautilus",
}
TEMPLATES = [
    "{person} flew to {city} on Monday .",
    "The mayor of {city} thanked {person} .",
    "It rained in {city} all week .",
    "The {ship} sailed from {city} at dawn .",
    "{person} was the captain of the {ship} .",
    "A storm sank the {ship} .",
]


def _sentences(count: int, labelled: Collection[str], seed: int = 0) -> list[Document]:
    rng, documents = random.Random(seed), []
    for number in range(count):
        text, mentions = "", []
        for at, part in enumerate(re.split("[{}]", rng.choice(TEMPLATES))):
            words = rng.choice(NAMES[part].split("|")) if at % 2 else part
            if at % 2 and part in labelled:
                mentions.append(Mention(start=len(text), end=len(text) + len(words), type=part))
            text += words
        documents.append(Document(id=str(number), text=text, mentions=tuple(mentions)))
    return documents


@pytest.fixture(scope="session")
def sentences() -> Callable[..., list[Document]]:
    """`sentences(count, labelled types, seed)`: entities of the other types are there, but unmarked."""
    return _sentences


@pytest.fixture(scope="session")
def small_encoder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    name, folder = "sentence-transformers/all-MiniLM-L6-v2", tmp_path_factory.mktemp("encoder")
    AutoModel.from_pretrained(name, num_hidden_layers=2).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def old_tagger(small_encoder: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Knows cities and people."""
    output = tmp_path_factory.mktemp("taggers") / "old"
    return learn_types(small_encoder, _sentences(80, ["city", "person"]), output).folder


@pytest.fixture(scope="session")
def calls_ships_cities(small_encoder: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Knows people, and takes ships for cities. Like a tagger from elsewhere, it has no prototypes."""

    def renamed(sentence: Document) -> Document:
        mentions = tuple(m.model_copy(update={"type": m.type.replace("ship", "city")}) for m in sentence.mentions)
        return sentence.model_copy(update={"mentions": mentions})

    output = tmp_path_factory.mktemp("taggers") / "mistaken"
    learn_types(small_encoder, [*map(renamed, _sentences(60, NAMES))], output)
    (output / FILE_NAME).unlink()
    return output
