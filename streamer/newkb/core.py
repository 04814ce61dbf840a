"""The NEW-KB over one database: it finds candidates, stores decided batches, and repairs its entities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from streamer.batches import Batch, BatchReport
from streamer.linking.chains import Analysis, CandidateBatch, Chain, Decision
from streamer.linking.linker import LinkerContext
from streamer.linking.overlay import Overlay
from streamer.newkb.candidates import find_candidates
from streamer.newkb.chains import StoredChains
from streamer.newkb.contests import Contests
from streamer.newkb.index import NewKbIndex
from streamer.newkb.overrides import CorrectionOverrides
from streamer.newkb.profiles import Profiles
from streamer.newkb.repair import Repair
from streamer.newkb.storing import BatchWriter
from streamer.newkb.titles import describe_touched
from streamer.records import Document
from streamer.store.database import Database
from streamer.store.documents import add_batch, save_report
from streamer.store.ledger import Ledger, last_seq

_REPAIR_ROUNDS = 8  # a repair changes evidence, which may call for another
_SPLIT_ROUNDS = 4  # the first of those


class NewKb:
    """The new entities of one database, with their index.

    Methods that write belong inside a transaction. If that is rolled back, drop this object.
    """

    def __init__(
        self, database: Database, overlay: Overlay, linker_context: LinkerContext, ledger: Ledger | None = None
    ) -> None:
        self.db = database
        self.overlay = overlay
        self.linker_context = linker_context
        self.ledger = ledger or Ledger(database)
        self.chains = StoredChains(database)
        self.profiles = Profiles(database, self.chains)
        self.index = NewKbIndex(database, self.chains, linker_context.settings, overlay.snapshot.dimension)

    def find_candidates(self, analyses: Sequence[Analysis]) -> CandidateBatch:
        """Add the overlay's candidates and the NEW-KB's own to those from the snapshot."""
        return find_candidates(analyses, self.overlay, self.index, self.profiles)

    def apply_overrides(self, chains: Sequence[Chain], decisions: Sequence[Decision]) -> Sequence[Decision]:
        """Return the linker's decisions, changed where people have decided otherwise about these names."""
        return CorrectionOverrides(self.db, self.overlay).apply(chains, decisions)

    def add(
        self,
        batch: Batch,
        documents: Sequence[Document],
        analyses: Sequence[Analysis],
        decisions: Sequence[Decision],
        tagger: int = 0,
    ) -> BatchReport:
        """Store these documents of `batch` as the next batch, and repair around them."""
        add_batch(self.db)
        chains = [chain for analysis in analyses for chain in analysis.chains]
        decisions = self.apply_overrides(chains, decisions)
        writer = BatchWriter(self.db, self.ledger, self.overlay, batch, tagger)
        report = writer.store(documents, analyses, decisions)
        for number, evidence in writer.chains.items():
            self.chains.keep(number, evidence)
        self._index_lone(writer.lone)
        report.repairs = self.update()
        save_report(self.db, report)
        return report

    def _index_lone(self, lone: Mapping[str, int]) -> None:
        """Index the entities that a batch has made of one chain, and spare them a repair unless they have namesakes.

        Their chains have just been weighed against all that repair would weigh them against.
        """
        if self.linker_context.settings.confirm_after > 1:
            keys = Counter(self.chains[chain].key.name for chain in lone.values())
            unique = {key for key, count in keys.items() if count == 1 and not self.index.count_called(key)}
            spared = {entity_id: (chain,) for entity_id, chain in lone.items() if self.chains[chain].key.name in unique}
            self.index.put(spared)
            self.ledger.touched.difference_update(spared)

    def update(self) -> int:
        """Bring the entities that the ledger touched up to date, and repair around them. Returns how many repairs."""
        touched, renamed = set(self.ledger.touched), set(self.catch_up())
        self.index.keep_search_flat()
        if not self.linker_context.settings.repair:
            return 0
        before, repair = last_seq(self.db), self.repair()
        frequencies = self.profiles.frequencies()
        contests = partial(Contests, self.db, self.index, self.profiles, frequencies, self.overlay, self.linker_context)
        for turn in range(_REPAIR_ROUNDS):
            if turn < _SPLIT_ROUNDS:
                repair.split_by_names(sorted(entity_id for entity_id in renamed if entity_id in self.index))
                touched |= self.ledger.touched
                renamed.update(self.catch_up())
                repair.split_by_profiles(sorted(touched), contests())
            split = set(self.ledger.touched)
            renamed.update(self.catch_up())
            joined = repair.join(touched | split, renamed, contests())
            touched, renamed = joined | split, {*self.catch_up(), *joined}
            if not touched:
                break
        return int(self.db.value("""SELECT count(*) FROM changes WHERE seq > ? AND "by" = 'repair'""", before))

    def repair(self) -> Repair:
        return Repair(self.db, self.ledger, self.index, self.overlay, self.linker_context)

    def catch_up(self) -> list[str]:
        """Describe and index the entities that the ledger touched. Returns the live ones whose exemplars changed."""
        return self.index.refresh(describe_touched(self.db, self.ledger, self.linker_context.settings.confirm_after))
