"""The NEW-KB over one database: offers candidates, takes in decided batches, and keeps itself in order."""

from collections.abc import Iterable, Sequence

from streamer.batches import Batch, BatchReport
from streamer.linking.chains import Analysis, Decision, Offer
from streamer.linking.linker import Rules
from streamer.linking.overlay import Overlay
from streamer.names import name_of
from streamer.newkb.index import NewKbIndex, commonest_chains
from streamer.newkb.repair import Repair
from streamer.newkb.storing import Storing
from streamer.records import NEW_PREFIX, Document
from streamer.store.database import Database, now
from streamer.store.ledger import LINKER, LIVE, Ledger, last_seq

_REPAIR_ROUNDS = 4  # a repair changes evidence, which may call for another


class NewKb:
    """Methods that write belong inside a transaction. If that is rolled back, drop this object."""

    def __init__(self, database: Database, overlay: Overlay, rules: Rules) -> None:
        self.db = database
        self.overlay = overlay
        self.rules = rules
        self.ledger = Ledger(database)
        self.index = NewKbIndex(database, rules.settings, overlay.snapshot.dimension)

    def offer(self, analyses: Sequence[Analysis]) -> Offer:
        """Add the overlay's candidates and the NEW-KB's own to those from the snapshot."""
        neighbours = self.index.neighbours([chain.evidence for each in analyses for chain in each.chains])
        profiles = {each: self.index.profiles[each] for near in neighbours for each in near}
        return Offer(self.overlay.extend(analyses), neighbours, profiles)

    def add(
        self,
        batch: Batch,
        documents: Sequence[Document],
        analyses: Sequence[Analysis],
        decisions: Sequence[Decision],
        tagger: int = 0,
    ) -> BatchReport:
        """Store these documents of `batch` as the next batch, and repair around them."""
        self.db.insert("batches", time=now(), report="{}")
        report = Storing(self.db, self.ledger, self.overlay, batch, tagger).store(documents, analyses, decisions)
        report.repairs = self.settle({name_of(c.evidence.name).key for each in analyses for c in each.chains})
        return report

    def settle(self, keys: Iterable[str] = ()) -> int:
        """Bring the entities that the ledger touched up to date, and repair. Returns the number of repairs.

        `keys` are of the names for which there is fresh evidence.
        """
        changed = self._catch_up()
        if not self.rules.settings.repair:
            return 0
        before = last_seq(self.db)
        repair = self.repair()
        if self.rules.settings.decision == "network" and repair.fold(keys):
            self._catch_up()
        for _ in range(_REPAIR_ROUNDS):
            changed = [each for each in changed if each in self.index.profiles]
            split = repair.split(changed)
            parts = self._catch_up()
            merged = repair.merge(sorted({*changed, *parts}))
            if not (split or merged):
                break
            changed = sorted({*self._catch_up(), *merged})
        return int(self.db.value("""SELECT count(*) FROM changes WHERE seq > ? AND "by" = 'repair'""", before))

    def repair(self) -> Repair:
        return Repair(self.db, self.ledger, self.index, self.overlay, self.rules)

    def _catch_up(self) -> list[str]:
        """Returns the live entities whose exemplars have changed."""
        touched = sorted(each for each in self.ledger.touched if each.startswith(NEW_PREFIX))
        for entity_id in touched:
            self._describe(entity_id)
        self.ledger.touched.clear()
        return self.index.refresh(touched)

    def _describe(self, entity_id: str) -> None:
        """Derive a new entity's title, type and status from the mentions that it has now."""
        status, documents = self.db.rows("SELECT status, documents FROM entities WHERE id = ?", entity_id)[0]
        if chains := commonest_chains(self.db, entity_id, 1):
            self.db.execute(
                """UPDATE entities SET (title, type) = (
                       SELECT coalesce(given_title, name), chains.type FROM chains WHERE chains.id = ?) WHERE id = ?""",
                (chains[0], entity_id),
            )
            if status == "provisional" and documents >= self.rules.settings.confirm_after:
                self.ledger.set_status(entity_id, "confirmed", "confirm", LINKER)
        else:
            self.db.execute("UPDATE entities SET title = '' WHERE id = ?", (entity_id,))
            if status in LIVE:
                self.ledger.set_status(entity_id, "removed", "remove", LINKER)
