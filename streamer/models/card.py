"""Names the files of a model: those that transformers saves, and those of a prepared folder with its card."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from streamer.models.recipe import Recipe

Role = Literal["encoder", "tagger"]
Runtime = Literal["auto", "int8", "onnx", "torch"]

# In a prepared folder.
CARD = "card.json"
GRAPH = "graph.onnx"
TOKENIZER = "tokenizer.json"
WEIGHTS = "weights"

# In a folder that transformers saved. The first kind of weights that is present is used.
SMALL_FILES = ["*.json", "*.txt", "*.model"]
WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
GUESSED_TYPES, STRICT_TYPES = "guessed_types", "strict_types"  # keys of config.json
MODULE_FOLDERS = "[0-9]*_*"  # of sentence-transformers, such as 1_Pooling and 2_Dense


class Card(BaseModel):
    """Describes a prepared model, so that inference needs no transformers."""

    role: Role
    runtime: Runtime  # the one that serves on a CPU
    max_tokens: int
    dimension: int
    labels: list[str]
    guessed_types: list[str] = []  # those that it learnt from automatic labels
    strict_types: list[str] = []  # those whose mentions always open with B-
    pad_id: int
    recipe: Recipe = Recipe()
    first_token_pooling: bool = False  # all that a card of release 0.1, which may share the cache, says of the recipe
    prompt_tokens: int = 0  # how many tokens at the start the pooling leaves out
    export_failure: str = ""  # why torch has to run it, if the settings did not ask for that


def read_card(folder: Path) -> Card:
    card = Card.model_validate_json((folder / CARD).read_text())
    if "recipe" not in card.model_fields_set and card.first_token_pooling:
        card.recipe = Recipe(pooling=("cls",))
    return card


def weight_files(folder: Path) -> list[Path]:
    return next((found for pattern in WEIGHT_FILES if (found := sorted(folder.glob(pattern)))), [])


def model_files(folder: Path) -> list[Path]:
    """List the files that decide what a model computes. Those of its modules lie one folder down."""
    folders = [folder, *(path for path in folder.glob(MODULE_FOLDERS) if path.is_dir())]
    small = (path for inner in folders for pattern in SMALL_FILES for path in inner.glob(pattern))
    return sorted([*small, *(path for inner in folders for path in weight_files(inner))])
