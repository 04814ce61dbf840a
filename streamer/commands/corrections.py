"""The commands that carry people's corrections."""

from functools import cache
from typing import Any, ClassVar

from streamer.commands.base import Command, Desk
from streamer.curation.act import Act
from streamer.curation.corrections import Correction
from streamer.curation.transfer import Importer, Record
from streamer.newkb.describing import describe_touched
from streamer.store.ledger import Author, Ledger, last_seq
from streamer.store.versions import Setup

# How many mentions with the names that it moved are still where those came from.
_LEFT = """SELECT coalesce(sum(mentions), 0) FROM spellings WHERE (entity, key) IN (
               SELECT b.entity, m.key FROM mentions_before b JOIN mentions m ON m.id = mention
               WHERE correction = ? AND b.entity IS NOT m.entity)"""


class Correct(Command):
    """With `seen`, it is refused if what it concerns has changed since that change."""

    kind: ClassVar[str] = "correct"
    correction: Correction
    seen: int | None = None

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        database, ledger = desk.db, Ledger(desk.db)
        act = Act(ledger, database, desk.find, self.correction.kind, author, self.seen)
        self.correction.carry_out(act)
        _finish(desk, ledger)
        query = 'SELECT id, kind, "by", time, source, target, mentions FROM corrections WHERE id = ?'
        return {**database.rows(query, act.id)[0], "left": database.value(_LEFT, act.id), "seq": last_seq(database)}


class ImportCorrections(Command):
    kind: ClassVar[str] = "import-corrections"
    records: list[Record]

    def apply(self, desk: Desk, author: Author) -> dict[str, Any]:
        ledger, find = Ledger(desk.db), cache(desk.find)
        importer = Importer(desk.db, find, lambda kind, by: Act(ledger, desk.db, find, kind, by, None))
        importer.run(self.records)
        _finish(desk, ledger)
        return importer.tally


def _finish(desk: Desk, ledger: Ledger) -> None:
    """No repair follows, so a correction does what it says and no more, and its undo is whole."""
    desk.reindex(describe_touched(desk.db, ledger, Setup.read(desk.db).settings.confirm_after))
