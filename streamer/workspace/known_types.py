"""Warns when the settings and the detectors disagree on a type, since its mentions would never be found."""

import logging
from collections.abc import Iterable

from streamer.detection.decoding import types_of
from streamer.kb.table import KbTable
from streamer.models.card import read_card
from streamer.store.folder import Folder
from streamer.store.kb_changes import read_all_kb_changes
from streamer.store.versions import Setup
from streamer.text.names import kind_of
from streamer.workspace.loader import Loader

logger = logging.getLogger(__name__)


def warn_of_unknown_types(folder: Folder) -> None:
    """Say nothing if there is a detector of the user's own, whose types cannot be known."""
    with folder.connect() as database:
        setup, known = Setup.read(database), set[str]()
        if not setup.settings.types or setup.settings.custom_detectors:
            return
        if "tagger" in setup.settings.detectors:
            known |= types_of(read_card(Loader(folder, database).tagger_folder(setup)).labels)
        if "kb" in setup.settings.detectors:
            known |= KbTable.open(folder.kb).types
            known |= {entity.type or "" for entity in read_all_kb_changes(database).values() if entity}
    kinds = {kind_of(name): name.upper() for name in sorted(known) if name}
    if unknown := [name for name in setup.settings.types if kind_of(name) not in kinds]:
        choices = ", ".join(kinds.values()) or "none"
        logger.warning("No detector gives the type %s. The types that they give are: %s.", ", ".join(unknown), choices)


def why_unused(folder: Folder, taught: Iterable[str]) -> list[str]:
    """Name the settings that keep an ingestion from finding the types that the tagger was taught."""
    with folder.connect() as database:
        settings = Setup.read(database).settings
    if "tagger" not in settings.detectors:
        return ["the setting `detectors` lacks the tagger; add it with `streamer ingest --detectors`"]
    kept = set(map(kind_of, settings.types))
    dropped = (kind for kind in taught if kept and kind_of(kind) not in kept)
    return [f"the setting `types` leaves out {kind}; add it with `streamer ingest --types`" for kind in dropped]
