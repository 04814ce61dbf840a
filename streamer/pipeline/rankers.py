"""Follows the linker and the overlay of a workspace, with which the encoders rank background candidates."""

from streamer.linking.ranker import Ranker
from streamer.store.database import Database
from streamer.store.versions import Setup
from streamer.workspace.loader import calibrated_linker
from streamer.workspace.overlays import overlay_version, read_overlay


class Rankers:
    """Gives the same object for as long as nothing in it changes, so that it is sent to each encoder once.

    One that is out of date does no harm: the writer then ranks the batch again.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self._version: object = None
        self._kept: dict[tuple[Setup, str], Ranker] = {}

    def current(self, setup: Setup) -> Ranker:
        if self._version != (version := (setup, overlay_version(self._db))):
            overlay = read_overlay(self._db, setup)
            if (setup, overlay.digest) not in self._kept:
                self._kept = {(setup, overlay.digest): Ranker(calibrated_linker(self._db, setup), overlay)}
            self._version = version
        (ranker,) = self._kept.values()
        return ranker
