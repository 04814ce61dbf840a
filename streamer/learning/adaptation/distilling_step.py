"""The step of `streamer adapt --distil`: from a workspace's tagger and unlabelled text to a smaller version."""

import json
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import TextWrapper

from streamer.detection.tagger import Tagger
from streamer.files.cache import MANIFEST, cache_root, cached, digest, key_of, link_or_copy
from streamer.learning.adaptation.budget import Budget
from streamer.learning.adaptation.corpus import MOST_CHARACTERS, NO_TEXT, first_characters
from streamer.learning.distillation.training import ENCODER, DistillationJob
from streamer.learning.install import latest_texts, make_version, report_in_use
from streamer.learning.jobs import Trainer
from streamer.learning.verdict import Verdict
from streamer.models.card import WEIGHTS, model_files
from streamer.models.prepare import fingerprint, locate
from streamer.progress import Progress
from streamer.settings import Settings
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup, list_versions
from streamer.text.casing import restore_case
from streamer.text.cleaning import clean
from streamer.workspace.loader import Loader

_LEAST_GAIN = 2  # times less arithmetic
_PIECE = 4_000  # characters; a longer text is cut, so that a part of it can be held out
_HELD_OUT_ONE_IN = 10
_FEWEST_MENTIONS = 100  # in the held-out text


@dataclass(frozen=True, slots=True)
class DistilledTagger:
    """The new tagger version, which does a `times_smaller`-th of its teacher's arithmetic."""

    version: int
    verdict: Verdict
    times_smaller: float


def distil_tagger(
    folder: Folder,
    database: Database,
    texts: Iterable[str] | None,
    trainer: Trainer,
    progress: Progress,
    minutes: float,
) -> DistilledTagger | str:
    """Train a small tagger to imitate the one in use on `texts`, or on the stored ones. Or return why not."""
    setup, loader = Setup.read(database), Loader(folder, database, progress)
    large = Budget.for_model(locate(loader.tagger_name(setup.tagger)), minutes)
    if (encoder := _small_encoder(loader, large)) is None:
        return "it is small already; if it was distilled, roll back to its teacher to distil again"
    if texts is None:
        texts = latest_texts(folder, database, MOST_CHARACTERS, longest=MOST_CHARACTERS)
    if not (corpus := first_characters(texts)):
        return NO_TEXT
    source = digest(corpus, 1.0 * minutes, setup.tagger)
    for row in list_versions(database):
        if row["report"].get("distilled", {}).get("from") == source:
            return f"version {row['version']} was distilled from it on this text, in as many minutes"
    train, held_out = _split(corpus)
    if lack := _lack(loader.tagger(setup), held_out):
        return f"{lack}; ingest more documents, or give more --text"

    small = Budget.for_model(encoder, minutes)
    times_smaller = large.operations / small.operations
    teacher_cost = times_smaller / 3  # training on a token costs three readings of it

    def job_for(teacher: str) -> DistillationJob:
        base = _with_encoder(teacher, encoder)
        return DistillationJob(base, train, held_out, small.whole_model_tokens, teacher_cost, folder.checkpoints)

    notes = {
        "size": f"{1 / times_smaller:.0%} of its teacher",
        "distilled": {"from": source},
        "adapted_types": report_in_use(database).get("adapted_types", []),
    }
    version, report = make_version(folder, database, job_for, trainer, progress, notes=notes)
    return DistilledTagger(version, report.verdict, times_smaller)


def _small_encoder(loader: Loader, teacher: Budget) -> Path | None:
    """Return the workspace's first encoder, or else the default one, if it is a BERT that is small enough."""

    def fits(encoder: Path) -> bool:
        is_bert = json.loads((encoder / "config.json").read_bytes()).get("model_type") == "bert"
        return is_bert and _LEAST_GAIN * Budget.for_model(encoder, teacher.minutes).operations <= teacher.operations

    if fits(own := loader.prepared_encoder(0) / WEIGHTS):
        return own
    return default if fits(default := locate(Settings().encoder)) else None


def _split(corpus: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the texts as the tagger gets them in ingestion: shuffled ones to train on, and held-out ones."""
    cut = TextWrapper(_PIECE, expand_tabs=False, replace_whitespace=False).wrap
    pieces = [piece for text in corpus for piece in cut(restore_case(clean(text).text))]
    random.Random(0).shuffle(pieces)
    held_out = len(pieces) // _HELD_OUT_ONE_IN
    return pieces[held_out:], pieces[:held_out]


def _lack(teacher: Tagger, held_out: Sequence[str]) -> str | None:
    """Say what the held-out text lacks to judge a student by. The rest would then be too little to teach one."""
    found = Counter(span.type for spans in teacher.tag(held_out) for span in spans)
    if found.total() < _FEWEST_MENTIONS:
        wanted = _HELD_OUT_ONE_IN * _FEWEST_MENTIONS
        return f"there is too little text: distilling needs about {wanted:,} of the tagger's mentions"
    card = teacher.model.card
    if missing := sorted({*card.strict_types, *card.guessed_types} - set(found)):
        return f"the text hardly mentions {', '.join(missing)}, which a small tagger would forget"
    return None


def _with_encoder(teacher: str, encoder: Path) -> str:
    """Return the key of a folder of the cache that holds both models, so that any node can fetch them."""

    def copy(draft: Path) -> None:
        (draft / ENCODER).mkdir(exist_ok=True)
        for source, target in ((cache_root() / teacher, draft), (encoder, draft / ENCODER)):
            for path in model_files(source):
                if path.parent == source and path.name != MANIFEST:
                    link_or_copy(path, target / path.name)

    return key_of(cached(f"bases/{digest(teacher, fingerprint(encoder))}", copy))
