"""Decides stored mentions again, under the KB and the linker as they are now."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from streamer.linking.analyser import Analyser
from streamer.linking.chains import Decision
from streamer.linking.decide import decide
from streamer.models.embedder import Embedder
from streamer.newkb.core import NewKb
from streamer.newkb.storing import Targets, reasons
from streamer.records import Document, Mention, is_new
from streamer.store.database import as_list
from streamer.store.ledger import Author


@dataclass(frozen=True, slots=True)
class SecondLook:
    mention_id: int
    chain: int
    entity_id: str | None
    pinned: bool
    confidence: float
    decision: Decision


class Redecider:
    def __init__(self, newkb: NewKb, embedder: Embedder) -> None:
        self._newkb = newkb
        self._db = newkb.db
        self._analyser = Analyser(newkb.rules.settings, embedder, newkb.overlay.snapshot)
        self.held: set[tuple[str, str]] = set()  # new entities that stayed whole for a person, and where they would go

    def look(self, documents: Sequence[int]) -> Iterator[list[SecondLook]]:
        """What would be decided today for the mentions of these documents, a batch at a time."""
        size = self._newkb.rules.settings.batch_size
        for start in range(0, len(documents), size):
            yield self._look(documents[start : start + size])

    def relink(self, documents: Sequence[int], author: Author, only: Collection[int] | None = None) -> int:
        """Move the mentions, or `only` those, whose decision has changed. Returns how many moved."""
        moved = 0
        for looks in self.look(documents):
            targets = Targets(self._newkb.ledger, self._newkb.overlay)
            moves: defaultdict[tuple[str | None, float], list[int]] = defaultdict(list)
            for look in looks:
                if look.pinned or (only is not None and look.mention_id not in only):
                    continue
                decision = look.decision
                if self._may_move(look.entity_id, decision):
                    named = 1 if look.entity_id else 1 - look.confidence  # the tagger's belief in the span
                    moves[targets(decision), round(decision.confidence * named, 4)].append(look.mention_id)
                    self.record(look)
            for (target, confidence), mention_ids in moves.items():
                moved += self._newkb.ledger.move(mention_ids, target, "relink", author, confidence)
            self._newkb.settle()
        return moved

    def record(self, look: SecondLook) -> None:
        """Keep the new decision's candidates and reasons in place of the old."""
        self._db.execute(
            "UPDATE chains SET best_kb = :best_kb, best_kb_chance = :best_kb_chance, reasons = :reasons WHERE id = :id",
            reasons(look.decision) | {"id": look.chain},
        )

    def _may_move(self, source: str | None, decision: Decision) -> bool:
        """From outside the KB a mention moves only into it.

        It would always prefer the new entity that it is part of, and a second look does not tag it again.
        """
        if source is not None and not is_new(source):
            return decision.entity_id != source
        if decision.outcome != "kb" or decision.entity_id is None:
            return False
        if source and not self._newkb.repair().may_join(source, decision.entity_id):
            self.held.add((source, decision.entity_id))
            return False
        return True

    def _look(self, keys: Sequence[int]) -> list[SecondLook]:
        query = "SELECT key, id, text FROM documents WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key"
        documents, stored = [], {}
        for key, doc_id, text in self._db.rows(query, as_list(keys)):
            rows = self._db.rows("SELECT * FROM mentions WHERE document = ?", key)
            stored.update({(doc_id, row["start"], row["end"]): row for row in rows})
            mentions = tuple(Mention(start=row["start"], end=row["end"], type=row["type"]) for row in rows)
            documents.append(Document(id=doc_id, text=text, mentions=mentions))
        offer = self._newkb.offer(self._analyser.analyse(documents))
        decisions = self._newkb.overrule(offer.chains, decide(offer, self._newkb.rules))
        return [
            SecondLook(row["id"], row["chain"], row["entity"], row["pinned"] is not None, row["confidence"], decision)
            for chain, decision in zip(offer.chains, decisions, strict=True)
            for row in (stored[chain.evidence.doc_id, span.start, span.end] for span in chain.spans)
        ]
