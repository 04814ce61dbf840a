"""Writes decided documents into the database, in place of their earlier versions."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from streamer.batches import Batch, BatchReport
from streamer.detection.spans import BOTH, KB, TAGGER, MentionSpan
from streamer.linking.chains import Analysis, Decision
from streamer.linking.evidence import Evidence
from streamer.linking.overlay import Overlay
from streamer.newkb.pins import CarriedMarks, carry_pins
from streamer.records import Document
from streamer.store import documents as stored
from streamer.store.database import Database
from streamer.store.ledger import LINKER, Ledger
from streamer.text.names import name_of
from streamer.text.search_words import name_endings

_COUNTED = {"kb": "linked_kb", "new": "linked_new", "nil": "nil", "none": "no_entity"}


def reasons(decision: Decision) -> stored.Reasons:
    """Put a decision's candidates and signals into the form in which they are stored."""
    ranking = decision.ranking
    best, probability = ranking.kb[0] if ranking.kb else (None, 0.0)
    why: dict[str, object] = {"outcome": decision.outcome, "kb": ranking.kb, "new": ranking.new}
    why |= {"signals": ranking.signals, "priors": ranking.priors, "notes": ranking.notes}
    return stored.Reasons(best, probability, json.dumps(why, separators=(",", ":")))


def chain_row(document: int, evidence: Evidence) -> stored.ChainRow:
    """Put a chain's evidence into the form in which it is stored."""
    return stored.ChainRow(
        context=evidence.context.tobytes(),
        document=document,
        name=evidence.name,
        short=evidence.short,
        type=evidence.type,
        vector=evidence.vector.tobytes(),
        clues=evidence.clues.packed(),
        definition=None if evidence.definition is None else evidence.definition.tobytes(),
    )


def search_terms(key: str, text: str, name: str) -> list[tuple[str, str, str]]:
    """Return the rows of `terms` for a mention's key and text, given the name of its chain."""
    return [(key, text, term) for term in sorted({*name_endings(name), name_of(text).key} - {key})]


class Targets:
    """Turns decisions into entities that have rows. Each cluster is issued an id when it is first asked for."""

    def __init__(self, ledger: Ledger, overlay: Overlay) -> None:
        self._ledger = ledger
        self._overlay = overlay
        self._enrolled: set[str] = set()
        self.issued: dict[int, str] = {}

    def __call__(self, decision: Decision) -> str | None:
        if decision.cluster is not None:
            if decision.cluster not in self.issued:
                self.issued[decision.cluster] = self._ledger.issue()
            return self.issued[decision.cluster]
        self.enrol(decision)
        return decision.entity_id

    def enrol(self, *decisions: Decision) -> None:
        """Give the background entities that these decisions name their rows."""
        named = (own.entity_id for own in decisions if own.outcome == "kb")
        if fresh := [own for own in dict.fromkeys(named) if own and own not in self._enrolled]:
            self._enrolled.update(fresh)
            self._ledger.enrol(*(entry.entity for entry in map(self._overlay.find, fresh) if entry))

    def issue(self, founders: Mapping[int, Evidence]) -> None:
        """Issue an id for each of these clusters, with the name and type of the chain that founds it."""
        ids = self._ledger.issue_many([(evidence.name, evidence.type) for evidence in founders.values()])
        self.issued.update(zip(founders, ids, strict=True))


class BatchWriter:
    """Writes one batch's documents, chains and mentions. Use it in a transaction, after `add_batch`."""

    def __init__(self, database: Database, ledger: Ledger, overlay: Overlay, batch: Batch, tagger: int) -> None:
        self._db = database
        self._ledger = ledger
        self._targets = Targets(ledger, overlay)
        self._batch = batch
        self._tagger = tagger
        self._number = ledger.batch
        self._report = BatchReport(batch=self._number)
        self._first_chain = database.next_id("chains")
        self._chain_rows: list[tuple[stored.ChainRow, stored.Reasons]] = []
        self._mentions: list[tuple[stored.MentionRow, stored.Pin | None, Decision]] = []  # drafts
        self.chains: dict[int, Evidence] = {}  # those that it has stored, by their numbers
        self.lone: dict[str, int] = {}  # the entities that it has made of one chain, with that chain

    def store(
        self, documents: Sequence[Document], analyses: Sequence[Analysis], decisions: Sequence[Decision]
    ) -> BatchReport:
        remaining = iter(decisions)
        for document, analysis in zip(documents, analyses, strict=True):
            self._store_document(document, analysis, remaining)
        stored.add_chains(self._db, self._chain_rows)
        self._make_entities()
        stored.stamp_documents(self._db, (document.id for document in documents), self._store_mentions())
        spelt = {(row.key, row.text): self.chains[row.chain].name for row, _, _ in self._mentions}
        stored.add_terms(self._db, (term for own, name in spelt.items() for term in search_terms(*own, name)))
        self._count_decided(len(documents))
        return self._report

    def _store_document(self, document: Document, analysis: Analysis, decisions: Iterator[Decision]) -> None:
        """Store a document, and draft the rows of its chains and mentions."""
        spans = [span for chain in analysis.chains for span in chain.spans]
        earlier = self._db.value("SELECT key FROM documents WHERE id = ?", document.id)
        marks, pins = CarriedMarks(self._db, earlier, document.text), {}
        if earlier:
            pins = carry_pins(self._db, earlier, document.text, spans) | marks.pins(spans)
            self._ledger.withdraw(earlier, "withdraw", LINKER)
            self._report.replaced += 1
        tagger = self._tagger if self._batch.is_tagged(document) else None
        if tagger is not None:
            self._count_detected(document, spans)
        key = stored.add_document(self._db, document, self._batch.digest(document), self._number, tagger)
        marks.save(key)
        gold = {(mention.start, mention.end): mention.entity_id for mention in document.mentions or ()}
        rows = []
        for chain, decision in zip(analysis.chains, decisions, strict=False):
            number = self._first_chain + len(self.chains)
            self.chains[number] = chain.evidence
            self._chain_rows.append((chain_row(key, chain.evidence), reasons(decision)))
            rows += [(span, number, chain.evidence.key, decision) for span in chain.spans]
        for span, number, name_key, decision in sorted(rows, key=lambda row: (row[0].start, row[0].end)):
            pin = pins.get(span)
            mention = stored.MentionRow(
                document=key,
                chain=number,
                start=span.start,
                end=span.end,
                text=document.text[span.start : span.end],
                key=name_key.name,
                synonym=name_key.synonym,
                type=span.type,
                entity=pin.entity_id if pin else decision.entity_id,
                confidence=pin.confidence if pin else decision.confidence,
                gold=gold.get((span.start, span.end)),
                batch=self._number,
                tagger_version=None if span in marks.spans else tagger,
                found_by=span.found_by,
                marked=marks.spans.get(span),
            )
            self._mentions.append((mention, pin, decision))

    def _make_entities(self) -> None:
        """Give a row to each entity that a mention goes to by the linker's decision, in the order of the mentions."""
        free = {row.chain: decision for row, pin, decision in self._mentions if not pin}
        clusters: defaultdict[int, list[int]] = defaultdict(list)
        for chain, decision in free.items():
            if decision.cluster is not None:
                clusters[decision.cluster].append(chain)
        founded = {chains[0]: cluster for cluster, chains in clusters.items()}
        needing_rows = (chain for chain, decision in free.items() if chain in founded or decision.outcome == "kb")
        for are_new, run in groupby(needing_rows, founded.__contains__):
            if are_new:
                self._targets.issue({founded[chain]: self.chains[chain] for chain in run})
            else:
                self._targets.enrol(*(free[chain] for chain in run))
        self.lone = {self._targets.issued[cluster]: own[0] for cluster, own in clusters.items() if len(own) == 1}

    def _store_mentions(self) -> int:
        """Store and log the mentions. Returns the number of the last change."""
        issued, placed = self._targets.issued, defaultdict[str | None, list[int]](list)
        mentions = [
            (row if pin or decision.cluster is None else row._replace(entity=issued[decision.cluster]), pin)
            for row, pin, decision in self._mentions
        ]
        for mention_id, (row, _) in enumerate(mentions, self._db.next_id("mentions")):
            placed[row.entity].append(mention_id)
        seqs = self._ledger.log_links(placed or {None: []})
        stored.add_mentions(self._db, mentions, seqs)
        return max(seqs.values())

    def _count_decided(self, documents: int) -> None:
        report, decisions = self._report, [decision for _, _, decision in self._mentions]
        for outcome, count in Counter(decision.outcome for decision in decisions).items():
            setattr(report, _COUNTED[outcome], count)
        report.documents, report.mentions, report.new_entities = documents, len(decisions), len(self._targets.issued)
        report.confidence = sum(decision.confidence for decision in decisions)
        self._ledger.count(documents, report.mentions)

    def _count_detected(self, document: Document, spans: Sequence[MentionSpan]) -> None:
        report, tagged = self._report, [span for span in spans if span.found_by in (TAGGER, BOTH)]
        report.tagged_words += len(document.text.split())
        report.tagged_mentions += len(tagged)
        report.tagger_score += sum(span.score for span in tagged)
        report.kb_and_tagger += sum(span.found_by == BOTH for span in tagged)
        report.kb_alone += sum(span.found_by == KB for span in spans)
