"""Finds a model by its hub name or folder, and prepares it in the cache."""

import logging
from functools import cache, lru_cache
from pathlib import Path

from streamer.errors import InputError
from streamer.files.cache import cached, digest, file_digest
from streamer.models.card import (
    MODULE_FOLDERS,
    SMALL_FILES,
    WEIGHT_FILES,
    Role,
    Runtime,
    model_files,
    read_card,
    weight_files,
)
from streamer.models.recipe import first_release_recipe, read_recipe

_logger = logging.getLogger(__name__)
_warn_once = cache(_logger.warning)

_LARGE_FILE = 2**24  # bytes; a smaller one can be written twice within one tick of the file system's clock
_LAYOUTS = {"encoder": 1, "tagger": 2}  # raise one when a prepared folder changes, so that old ones are made again
# Beside the modules' folders, the files that say how text goes into a model and how its output is pooled.
_VARIANT_FILES = ("tokenizer*", "vocab.*", "merges.txt", "*.model", "*tokens*.json", "modules.json", "*sentence_*.json")
# The default encoder's variant is left out of its fingerprint, so that the KB indexes of release 0.1 stay in use.
_DEFAULT_ENCODER = "8d8e502a2ef2a13589b5f9f0e5c144c7.1508380af82d"
# The default models mean these commits, whatever their makers publish later.
DEFAULT_COMMITS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "dslim/distilbert-NER": "dfa2838a127384aabb82ed7719e16dab84c42a2a",
}


def locate(name: str) -> Path:
    """Return the folder of a model. A hub name may end in @REVISION. The hub is asked only for what is missing."""
    if Path(name).is_dir():
        if not Path(name, "config.json").is_file():
            raise InputError(f"{name} is not a transformers model: it has no config.json")
        return Path(name)
    if name.startswith(("/", ".", "~")):
        raise InputError(f"the model folder {name} does not exist")
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    commit = revision or DEFAULT_COMMITS.get(repository)
    reason = "it has no safetensors or PyTorch weights"
    for offline in (True, False):
        if not offline:
            _logger.warning("Asking the hub for the model %s", repository)
        for weights in WEIGHT_FILES:
            patterns = [*SMALL_FILES, weights, *(f"{MODULE_FOLDERS}/{pattern}" for pattern in WEIGHT_FILES)]
            try:
                found = snapshot_download(
                    repository, revision=commit, allow_patterns=patterns, local_files_only=offline
                )
            except Exception as error:  # the hub client raises many kinds, and each means the same here
                reason = str(error).strip().splitlines()[0]
                break
            if all(map(weight_files, [Path(found), *Path(found).glob("*_Dense")])):
                return Path(found)
    raise InputError(f"the model {name!r} is not a folder and could not be had from the hub: {reason}")


def pinned(name: str) -> str:
    """Return a hub name as NAME@COMMIT, which means the same model for good."""
    return f"{name.partition('@')[0]}@{locate(name).name}"


def fingerprint(folder: Path) -> str:
    """Return a name for all that a model computes, wherever it lies, as WEIGHTS.VARIANT.

    The first digest covers the weights and the configuration, and the second the tokenizer and the pooling.
    A workspace of release 0.1 holds the first alone.
    """
    weights = digest([_remembered_digest(path) for path in sorted([folder / "config.json", *weight_files(folder)])])
    others = [path for path in model_files(folder) if path.parent != folder or any(map(path.match, _VARIANT_FILES))]
    whole = f"{weights}.{digest({path.relative_to(folder).as_posix(): file_digest(path) for path in others})[:12]}"
    return weights if whole == _DEFAULT_ENCODER else whole


def _remembered_digest(path: Path) -> str:
    """Hash a large file once in a process, and again only if it has been written or replaced since."""
    status = path.stat()
    if status.st_size < _LARGE_FILE:
        return file_digest(path)
    return _digest_of_version(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=32)
def _digest_of_version(path: Path, *_version: int) -> str:
    return file_digest(path)


def prepare(name: str, role: Role, runtime: Runtime, expected: str | None = None) -> Path:
    """Return the cache's folder for a model, made on first use. Its name begins with the model's fingerprint.

    With `expected`, a fingerprint, the model has to be that one, and `name` is only needed to make it again.
    """
    wanted = expected or fingerprint(locate(name))

    def build(draft: Path) -> None:
        source = locate(name)
        found = fingerprint(source) if expected else wanted
        if wanted not in (found, found.partition(".")[0]):
            raise InputError(
                f"the {role} {name} has changed since this workspace first used it; "
                "put the earlier one back, or start a new workspace"
            )
        from streamer.models.convert import convert

        # The new vectors of an older workspace have to compare with those that it holds.
        convert(name, source, draft, role, runtime, read_recipe if wanted == found else first_release_recipe)

    folder = cached(f"models/{wanted}-{role}-{runtime}-{_LAYOUTS[role]}", build)
    if failure := read_card(folder).export_failure:
        _warn_once(f"The {role} {name} runs in torch, which is slower on a CPU, because {failure}")
    return folder


def fingerprint_of(prepared: Path) -> str:
    """Return the fingerprint of the model that a prepared folder was made from."""
    return prepared.name.split("-")[0]
