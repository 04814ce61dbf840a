"""Fits a workspace's linker to labelled documents, and puts it in use if it is shown to be better."""

from collections.abc import Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from streamer.corrections.labels import labelled_documents
from streamer.errors import InputError
from streamer.fitting.confidence import Outcome, is_better, replay_outcomes
from streamer.fitting.labelled import Labelled, label, learnt_aliases, with_aliases
from streamer.fitting.steps import fit_linker
from streamer.linking.analyser import Analyser
from streamer.linking.linker import Linker, LinkerContext, check_fitted, default_linker
from streamer.linking.overlay import Overlay
from streamer.progress import Progress
from streamer.records import Document, is_new
from streamer.settings import Settings
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.versions import Setup
from streamer.workspace.client import send
from streamer.workspace.commands.linkers import InstallLinker, LearntAlias
from streamer.workspace.loader import Loader

_TELLING = 20  # gold ids; fewer may all be of new entities
_HELD_OUT = 4  # one labelled document in so many, where no dev is given


def with_corrections(folder: Folder, documents: Sequence[Document]) -> list[Document]:
    """Give these documents, and the workspace's other documents in which a person decided a mention."""
    given = {document.id for document in documents}
    with folder.connect() as database:
        return [*documents, *(document for document in labelled_documents(database) if document.id not in given)]


def fit_workspace(
    folder: Folder, settings: Settings, train: Sequence[Document], dev: Sequence[Document], progress: Progress
) -> dict[str, Any]:
    """Fit the next version of the linker, going on from the one in use. Returns its report.

    It is put in use if it beats that one on dev, or if it is fitted under other settings.
    """
    measured_on = "dev"
    if not dev:
        train, dev = _hold_out(train)
        measured_on = "held-out labels"
    if not dev or {(item.id, item.text) for item in dev} <= {(item.id, item.text) for item in train}:
        dev, measured_on = dev or train, "training documents"
    with folder.connect() as database:
        loader, setup = Loader(folder, database, progress), Setup.read(database)
        overlay = with_aliases(loader.overlay(Setup(settings, 0, 0)), ())
        _check_kb(train, overlay)
        analyser = Analyser(settings, loader.embedder, overlay.snapshot)
        training = label(train, analyser, overlay, progress, "Encoding train")
        held_out = label(dev, analyser, overlay, progress, "Encoding dev")
        in_use, known = loader.linker_context(setup).linker, _stored_aliases(database, setup.linker)
        fresh, from_dev = (learnt_aliases(part, overlay, loader.embedder) for part in (training, held_out))
    if not settings.learn_spellings:
        known, fresh, from_dev = [], [], []
    unseen = measured_on != "training documents"
    earlier = _apart_from(known, held_out) if unseen else known
    aliases = _updated(earlier, fresh, training)
    start = in_use if in_use.weigh else default_linker()
    with threadpool_limits(1):  # the matrices are small, and the result must not depend on the cores
        linker, outcomes = fit_linker(training, held_out, overlay, aliases, progress, start, networks=unseen)
        comparable = settings.linking() == setup.settings.linking() and _can_run(in_use, settings)
        context = LinkerContext(settings, in_use, overlay.snapshot.lexicon)
        before = replay_outcomes(held_out, with_aliases(overlay, earlier), context) if comparable else None
    kept = _updated(known, fresh, training)
    if measured_on == "held-out labels":  # they have served, and what they show must not be lost
        kept = _updated(kept, from_dev, held_out)
    report = {
        "preset": settings.preset,
        "train_mentions": sum(len(own) for document in training for own in document.gold),
        "dev_mentions": len(outcomes),
        "spellings": len({(alias.entity_id, alias.text) for alias in kept}),
        "dev_accuracy": _accuracy(outcomes),
        "dev_accuracy_before": _accuracy(before) if before else None,
        "measured_on": measured_on,
        "promoted": before is None or is_better(outcomes, before),
    }
    command = InstallLinker(
        linker=linker, settings=settings, lessons=kept, report=report, encoder=setup.encoder, promote=report["promoted"]
    )
    return {"version": send(folder, command)["version"], **report}


def _hold_out(documents: Sequence[Document]) -> tuple[Sequence[Document], Sequence[Document]]:
    labelled = [document for document in documents if any(mention.entity_id for mention in document.mentions or ())]
    if not labelled:
        raise InputError("no mention has an entity id, so there are no labels to fit to")
    if len(labelled) < _TELLING:  # a quarter of so few could show nothing
        return labelled, []
    train = [document for place, document in enumerate(labelled, 1) if place % _HELD_OUT]
    return train, labelled[_HELD_OUT - 1 :: _HELD_OUT]


def _check_kb(train: Sequence[Document], overlay: Overlay) -> None:
    gold = {mention.entity_id for document in train for mention in document.mentions or () if mention.entity_id}
    gold = {entity_id for entity_id in gold if not is_new(entity_id)}  # people's corrections bring those
    if len(gold) >= _TELLING and (len(overlay.snapshot) or overlay.added) and not any(map(overlay.find, gold)):
        raise InputError(
            f"no gold id of the labels, such as {min(gold)!r}, is in the KB; is it the KB that they were made with?"
        )


def _stored_aliases(database: Database, version: int) -> list[LearntAlias]:
    query = "SELECT entity AS entity_id, text, doc_id, vector FROM learnt WHERE linker = ? ORDER BY rowid"
    return [LearntAlias(**row) for row in database.rows(query, version)]


def _apart_from(aliases: Sequence[LearntAlias], documents: Sequence[Labelled]) -> list[LearntAlias]:
    doc_ids = {item.document.id for item in documents}
    return [alias for alias in aliases if alias.doc_id not in doc_ids]


def _updated(
    known: Sequence[LearntAlias], fresh: Sequence[LearntAlias], documents: Sequence[Labelled]
) -> list[LearntAlias]:
    """Add the fresh aliases. Where a document labels a name again, its new label replaces the old."""
    labelled = {
        (item.document.id, text)
        for item in documents
        for chain, gold in zip(item.analysis.chains, item.entities, strict=True)
        for text in (chain.evidence.name, chain.evidence.short)
        if gold
    }
    return [*(alias for alias in known if (alias.doc_id, alias.text) not in labelled), *fresh]


def _can_run(linker: Linker, settings: Settings) -> bool:
    try:
        check_fitted(settings, linker)
    except InputError:
        return False
    return True


def _accuracy(outcomes: Sequence[Outcome]) -> float:
    return round(100 * sum(mention.right for mention in outcomes) / len(outcomes), 2)
