"""From a hub name or a folder to a prepared model in the cache."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from streamer.cache import cached, digest, file_digest
from streamer.errors import InputError

Role = Literal["encoder", "tagger"]
Runtime = Literal["auto", "int8", "onnx", "torch"]

CARD = "card.json"
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = (["model*.safetensors"], ["pytorch_model*.bin"])
_BINARY = (".safetensors", ".bin")
_LAYOUT = 1  # raise it when a prepared folder changes, so that old ones are made again


class Card(BaseModel):
    """What inference needs to know of a model without loading transformers."""

    role: Role
    runtime: Runtime  # the one that serves on a CPU
    max_tokens: int
    dimension: int
    labels: list[str]
    first_token_pooling: bool
    pad_id: int


def read_card(folder: Path) -> Card:
    return Card.model_validate_json((folder / CARD).read_text())


def locate(name: str) -> Path:
    """The folder of a model. The hub is asked only for one that was never downloaded."""
    if Path(name).is_dir():
        if not Path(name, "config.json").is_file():
            raise InputError(f"{name} is not a transformers model: it has no config.json")
        return Path(name)
    if name.startswith(("/", ".", "~")):
        raise InputError(f"the model folder {name} does not exist")
    from huggingface_hub import snapshot_download

    reason = "it has no safetensors or PyTorch weights"
    for offline in (True, False):
        for weights in _WEIGHTS:
            patterns = _SMALL_FILES + weights
            try:
                folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=offline))
            except Exception as error:  # the hub client raises many kinds, and each means the same here
                reason = str(error).strip().splitlines()[0]
                break
            if any(folder.glob(weights[0])):
                return folder
    raise InputError(f"the model {name!r} is not a folder and could not be had from the hub: {reason}")


def model_files(folder: Path) -> list[Path]:
    """The files that decide what a model computes."""
    weights = next((found for patterns in _WEIGHTS if (found := list(folder.glob(patterns[0])))), [])
    return sorted([*weights, *(path for pattern in _SMALL_FILES for path in folder.glob(pattern))])


def fingerprint(folder: Path) -> str:
    """A name for the model's weights and configuration, wherever they lie."""
    files = [path for path in model_files(folder) if path.name == "config.json" or path.suffix in _BINARY]
    return digest([file_digest(path) for path in files])


def prepare(name: str, role: Role, runtime: Runtime, expected: str | None = None) -> Path:
    """The cache's folder for a model, made on first use. Its name begins with the model's fingerprint.

    With `expected`, a fingerprint, the model has to be that one, and `name` is only needed to make it again.
    """
    wanted = expected or fingerprint(locate(name))

    def build(draft: Path) -> None:
        source = locate(name)
        if expected and fingerprint(source) != expected:
            raise InputError(
                f"the {role} {name} has changed since this workspace first used it; "
                "put the earlier one back, or start a new workspace"
            )
        from streamer.models.convert import convert

        convert(name, source, draft, role, runtime)

    return cached(f"models/{wanted}-{role}-{runtime}-{_LAYOUT}", build)


def fingerprint_of(prepared: Path) -> str:
    return prepared.name.split("-")[0]
