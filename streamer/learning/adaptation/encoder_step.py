"""Runs the encoder's step of `streamer adapt`: from a workspace's KB to an encoder version, if that is better."""

import math
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from streamer.files.cache import digest, key_of
from streamer.files.drafts import sync
from streamer.kb.indexing import is_encoded_ahead
from streamer.learning.adaptation.budget import Budget
from streamer.learning.encoder.synonyms import Synonyms, split_synonyms
from streamer.learning.encoder.training import EncoderJob
from streamer.learning.encoder.trial import Comparison, Trial, compare
from streamer.learning.install import sole_learner
from streamer.learning.jobs import Trainer
from streamer.models.card import WEIGHTS, model_files, weight_files
from streamer.models.prepare import fingerprint_of, prepare
from streamer.progress import Progress
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, list_versions
from streamer.workspace.client import send
from streamer.workspace.commands.encoders import InstallEncoder
from streamer.workspace.loader import Loader, encoder_shift
from streamer.workspace.promoting import put_in_use

_FEWEST_HELD_OUT = 100
_TOKENS_AN_ENTITY = 45  # of its names and description
_INDEXING_COST = 1 / 6  # of a token, against training on it
_LEAST_TRAINING_SHARE = 0.2
_MOST_ON_DEMAND = 200_000  # entities that the step encodes: those trained on, and the candidates of both trials


@dataclass(frozen=True, slots=True)
class AdaptedEncoder:
    """How the trained encoder compared with the one in use. `version` is None if it was no better, and was dropped."""

    version: int | None
    comparison: Comparison


def adapt_encoder(folder: Folder, trainer: Trainer, progress: Progress, *, minutes: float) -> AdaptedEncoder | str:
    """Train the encoder in use on the KB's synonyms, or return the reason why not. After a kill, the same call resumes.

    `minutes` is the time on one core for training and for indexing the KB again.
    """
    with sole_learner(folder) as database:
        setup, loader = Setup.read(database), Loader(folder, database, progress)
        if setup.settings.decision != "network":
            return "the paper's pipeline uses its encoder as it is"
        affordable = Budget.for_model(loader.encoder_folder / WEIGHTS, minutes).whole_model_tokens
        size = len(loader.snapshot)
        encoded = size if is_encoded_ahead(setup.settings, size) else min(size, _MOST_ON_DEMAND)
        indexing = _INDEXING_COST * _TOKENS_AN_ENTITY * encoded
        if indexing > (1 - _LEAST_TRAINING_SHARE) * affordable:
            needed = math.ceil(2 * minutes * indexing / affordable)
            return f"indexing this KB again would take up its time; give --encoder-minutes {needed} or more"
        synonyms = split_synonyms(loader.overlay(setup))
        if len(synonyms.held_out) < _FEWEST_HELD_OUT:
            return "the KB has too few entities with an alias to train on and to measure by"
        source = digest(synonyms.names, 1.0 * minutes)
        if (version := _adapted_to(database, source)) is None:
            job = EncoderJob(
                key_of(loader.encoder_folder),
                synonyms.names,
                synonyms.owners,
                synonyms.vectors,
                int(affordable - indexing),
                folder.checkpoints / "encoder",
                setup.settings.device,
            )
            adapted = _train_and_install(folder, database, loader, synonyms, job, source, trainer, progress)
        elif version.version == setup.encoder:
            return f"version {setup.encoder} was adapted to this very KB"
        else:
            adapted = version
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
        if adapted.version:
            put_in_use(folder, "encoder", adapted.version, progress)
    return adapted


def _adapted_to(database: Database, source: str) -> AdaptedEncoder | None:
    """Find the version that an earlier run made from the same names in the same time."""
    for row in list_versions(database):
        if row["kind"] == "encoder" and row["report"].get("adapted_to", {}).get("digest") == source:
            return AdaptedEncoder(row["version"], Comparison(**row["report"]["adapted_to"]["comparison"]))
    return None


def _train_and_install(
    folder: Folder,
    database: Database,
    loader: Loader,
    synonyms: Synonyms,
    job: EncoderJob,
    source: str,
    trainer: Trainer,
    progress: Progress,
) -> AdaptedEncoder:
    setup, staged = Setup.read(database), folder.encoder(0).with_name("staged")
    shutil.rmtree(staged, ignore_errors=True)
    trainer(job, staged, progress)
    _complete(staged, loader.encoder_folder / WEIGHTS)
    prepared = prepare(str(staged), "encoder", setup.settings.runtime)
    kb, context = loader.overlay(setup), loader.linker_context(setup)
    old = Trial(synonyms, kb, loader.embedder, kb.snapshot)
    new = Trial(synonyms, kb, loader.embedder_of(prepared), loader.snapshot_of(prepared))
    comparison = compare(old, new, context)
    if not comparison.is_better:
        shutil.rmtree(staged)
        return AdaptedEncoder(None, comparison)
    command = InstallEncoder(
        staged=staged.name,
        fingerprint=fingerprint_of(prepared),
        shift=encoder_shift(database, setup.encoder) + comparison.shift,
        report={
            "from": f"version {setup.encoder}",
            "synonyms linked": f"{comparison.linked_after}%, from {comparison.linked_before}%",
            "adapted_to": {"digest": source, "comparison": asdict(comparison)},
        },
    )
    return AdaptedEncoder(send(folder, command)["version"], comparison)


def _complete(trained: Path, base: Path) -> None:
    """Give the trained weights the base's tokenizer, pooling and further layers, and write them all to disk."""
    for path in set(model_files(base)) - set(weight_files(base)):
        if not (copy := trained / path.relative_to(base)).exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
    for path in model_files(trained):
        sync(path)
