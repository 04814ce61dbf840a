"""From labelled documents to a linker: fit on train, choose on dev."""

from collections.abc import Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from streamer.commands.linkers import InstallLinker, Lesson
from streamer.curation.labels import labelled_documents
from streamer.errors import InputError
from streamer.fitting.confidence import calibrate, judge
from streamer.fitting.examples import identity_examples, rank_examples, stream_examples
from streamer.fitting.labelled import Labelled, label, lessons_of, taught
from streamer.fitting.paper import fit_clusterer, fit_nil_predictor
from streamer.fitting.thresholds import LINK_GRID, LINK_START, SAME_GRID, Trial, choose
from streamer.fitting.training import train_network
from streamer.linking.analyser import Analyser
from streamer.linking.identity import IDENTITY
from streamer.linking.linker import Linker, Rules, default_linker
from streamer.linking.overlay import Overlay
from streamer.linking.ranking import RANK
from streamer.progress import Progress, silent
from streamer.records import Document, is_new
from streamer.resources import Resources
from streamer.sending import send
from streamer.settings import Settings
from streamer.store.folder import Folder
from streamer.store.versions import Setup

_STEPS = 4
_TELLING = 20  # gold ids; fewer may all be of new entities


def with_corrections(folder: Folder, documents: Sequence[Document]) -> list[Document]:
    """These, and the workspace's other documents in which a person decided a mention."""
    given = {document.id for document in documents}
    with folder.connect() as database:
        return [*documents, *(document for document in labelled_documents(database) if document.id not in given)]


def _hold_out(documents: Sequence[Document]) -> tuple[Sequence[Document], Sequence[Document]]:
    """Every fourth labelled document is dev. With fewer than four, they are both."""
    labelled = [each for each in documents if any(mention.entity_id for mention in each.mentions or ())]
    if not labelled:
        raise InputError("no mention has an entity id, so there are no labels to fit to")
    return [each for at, each in enumerate(labelled) if at % 4 != 3], labelled[3::4] or labelled


def fit_workspace(
    folder: Folder, settings: Settings, train: Sequence[Document], dev: Sequence[Document], progress: Progress
) -> dict[str, Any]:
    """Fit a new version of the workspace's linker and put it in use. Returns its report."""
    if not dev:
        train, dev = _hold_out(train)
    with folder.connect() as database:
        resources = Resources(folder, database, progress)
        overlay = taught(resources.overlay(Setup(settings, 0, 0)), ())
        gold = {mention.entity_id for each in train for mention in each.mentions or () if mention.entity_id}
        gold = {entity_id for entity_id in gold if not is_new(entity_id)}  # people's corrections bring those
        if len(gold) >= _TELLING and (len(overlay.snapshot) or overlay.added) and not any(map(overlay.find, gold)):
            raise InputError(
                f"no gold id of the labels, such as {min(gold, default='')!r}, is in the KB; "
                "is it the KB that they were made with?"
            )
        analyser = Analyser(settings, resources.embedder, resources.snapshot)
        training = label(train, analyser, overlay, progress, "Encoding train")
        held_out = label(dev, analyser, overlay, progress, "Encoding dev")
        lessons = lessons_of(training, overlay, resources.embedder) if settings.learn_spellings else []
    with threadpool_limits(1):  # the matrices are small, and the result must not depend on the cores
        linker, report = fit_linker(training, held_out, overlay, lessons, progress)
    installed = send(folder, InstallLinker(linker=linker, settings=settings, lessons=lessons, report=report))
    return {"version": installed["version"], **report}


def fit_linker(
    train: Sequence[Labelled],
    dev: Sequence[Labelled],
    overlay: Overlay,
    lessons: Sequence[Lesson],
    progress: Progress = silent,
) -> tuple[Linker, dict[str, Any]]:
    """Starts from the default linker, so that a few labels refine it and many remake it."""
    settings, lexicon, informed = overlay.settings, overlay.snapshot.lexicon, taught(overlay, lessons)
    linker = default_linker().model_copy()
    progress("Fitting", 0, _STEPS)
    if settings.decision == "network":
        examples = stream_examples(train, overlay, lessons)
        linker.rank = train_network(RANK, examples, rank_examples(dev, informed), linker.rank)
    else:
        linker.nil = {",".join(settings.nil_features): fit_nil_predictor(train, informed, settings)}
    progress("Fitting", 1, _STEPS)
    if settings.decision == "network" or settings.clusterer == "pairwise" or settings.repair:
        pairs, held_out = identity_examples(train, overlay), identity_examples(dev, overlay)
        linker.same = train_network(IDENTITY, pairs, held_out, linker.same)
    if settings.clusterer != "pairwise":
        linker.cluster_thresholds = {settings.clusterer: fit_clusterer(settings.clusterer, dev, overlay)}
    progress("Fitting", 2, _STEPS)
    if settings.decision == "network":
        trial = Trial(dev, informed, Rules(settings, linker, lexicon))
        linker.link_threshold = choose(LINK_GRID, trial.by_link_threshold(), LINK_START)
        linker.same_threshold = choose(SAME_GRID, trial.by_same_threshold(linker.link_threshold), linker.same_threshold)
    progress("Fitting", 3, _STEPS)
    judged = judge(dev, informed, Rules(settings, linker, lexicon))
    if settings.decision == "network":
        linker = calibrate(linker, judged)
    progress("Fitting", _STEPS, _STEPS)
    return linker, {
        "preset": settings.preset,
        "train_mentions": sum(len(own) for each in train for own in each.gold),
        "dev_mentions": len(judged),
        "spellings": len({(lesson.entity_id, lesson.text) for lesson in lessons}),
        "dev_accuracy": round(100 * sum(each.right for each in judged) / len(judged), 2),
    }
