"""Runs `streamer adapt`: a sequence of independent steps, each of which fits one model without labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from streamer.errors import InputError
from streamer.learning.adaptation.budget import checked_minutes
from streamer.learning.adaptation.distilling_step import DistilledTagger, distil_tagger
from streamer.learning.adaptation.encoder_step import AdaptedEncoder, adapt_encoder
from streamer.learning.adaptation.tagger_step import AdaptedTagger, adapt_tagger
from streamer.learning.install import release_texts, sole_learner
from streamer.learning.jobs import Trainer, train_here
from streamer.progress import Progress, silent
from streamer.store.folder import Folder
from streamer.store.versions import Setup

_NO_TIME = "it was given no time"


@dataclass(frozen=True, slots=True)
class Adaptation:
    """Each step's result, or the reason why it left its model as it is."""

    tagger: AdaptedTagger | DistilledTagger | str
    encoder: AdaptedEncoder | str


def adapt_workspace(
    folder: Folder,
    texts: Iterable[str] | None = None,
    trainer: Trainer = train_here,
    progress: Progress = silent,
    *,
    minutes: float | None = None,
    encoder_minutes: float | None = None,
    types: Sequence[str] = (),
    distil: bool = False,
) -> Adaptation:
    """Learn from the KB and from `texts`, or else from the latest stored documents.

    With `distil` the tagger learns no types, and a smaller one is trained in its place.
    After a kill the same call resumes, and passes over the steps that were finished.
    """
    minutes, encoder_minutes = checked_minutes(minutes, encoder_minutes, distil=distil)
    if distil and types:
        raise InputError("distilling teaches no types; adapt to them first, and then distil")
    return Adaptation(
        _tagger_step(folder, texts, trainer, progress, minutes, types, distil) if minutes else _NO_TIME,
        adapt_encoder(folder, trainer, progress, minutes=encoder_minutes) if encoder_minutes else _NO_TIME,
    )


def _tagger_step(
    folder: Folder,
    texts: Iterable[str] | None,
    trainer: Trainer,
    progress: Progress,
    minutes: float,
    types: Sequence[str],
    distil: bool,
) -> AdaptedTagger | DistilledTagger | str:
    step = distil_tagger if distil else partial(adapt_tagger, types=types)
    with sole_learner(folder) as database:
        if "tagger" not in Setup.read(database).settings.detectors:
            return "it is not among this workspace's detectors"
        made = step(folder, database, texts, trainer, progress, minutes)
        if texts is None and isinstance(made, str):  # or a killed run's text would give this answer for ever
            release_texts(folder)
    return made
