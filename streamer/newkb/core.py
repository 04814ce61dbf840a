"""The NEW-KB over one database: offers candidates, takes in decided batches, and keeps itself in order."""

from collections.abc import Iterable, Sequence

from streamer.batches import Batch, BatchReport
from streamer.curation.precedents import Precedents
from streamer.linking.chains import Analysis, Chain, Decision, Offer
from streamer.linking.linker import Rules
from streamer.linking.overlay import Overlay
from streamer.names import name_of
from streamer.newkb.describing import describe_touched
from streamer.newkb.index import NewKbIndex
from streamer.newkb.repair import Repair
from streamer.newkb.storing import Storing
from streamer.records import Document
from streamer.store.database import Database, now
from streamer.store.ledger import Ledger, last_seq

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
        profiles = {each: self.index.profile(each) for near in neighbours for each in near}
        return Offer(self.overlay.extend(analyses), neighbours, profiles)

    def overrule(self, chains: Sequence[Chain], decisions: Sequence[Decision]) -> Sequence[Decision]:
        """The linker's decisions, held to what people decided about these names."""
        return Precedents(self.db, self.overlay).apply(chains, decisions)

    def add(
        self,
        batch: Batch,
        documents: Sequence[Document],
        analyses: Sequence[Analysis],
        decisions: Sequence[Decision],
        tagger: int = 0,
    ) -> BatchReport:
        """Store these documents of `batch` as the next batch, and repair around them."""
        number = self.db.insert("batches", time=now(), report="{}")
        decisions = self.overrule([chain for each in analyses for chain in each.chains], decisions)
        report = Storing(self.db, self.ledger, self.overlay, batch, tagger).store(documents, analyses, decisions)
        report.repairs = self.settle({name_of(c.evidence.name).key for each in analyses for c in each.chains})
        self.db.execute("UPDATE batches SET entities = (SELECT entities FROM totals) WHERE number = ?", (number,))
        return report

    def settle(self, keys: Iterable[str] = ()) -> int:
        """Bring the entities that the ledger touched up to date, and repair. Returns the number of repairs.

        `keys` are of the names for which there is fresh evidence.
        """
        changed = self.catch_up()
        self.index.keep_search_flat()
        if not self.rules.settings.repair:
            return 0
        before = last_seq(self.db)
        repair = self.repair()
        if self.rules.settings.decision == "network" and repair.fold(keys):
            self.catch_up()
        for _ in range(_REPAIR_ROUNDS):
            changed = [each for each in changed if each in self.index]
            split = repair.split(changed)
            parts = self.catch_up()
            merged = repair.merge(sorted({*changed, *parts}))
            if not (split or merged):
                break
            changed = sorted({*self.catch_up(), *merged})
        return int(self.db.value("""SELECT count(*) FROM changes WHERE seq > ? AND "by" = 'repair'""", before))

    def repair(self) -> Repair:
        return Repair(self.db, self.ledger, self.index, self.overlay, self.rules)

    def catch_up(self) -> list[str]:
        """Bring the entities that the ledger touched up to date. Returns the live ones whose exemplars have changed."""
        return self.index.refresh(describe_touched(self.db, self.ledger, self.rules.settings.confirm_after))
