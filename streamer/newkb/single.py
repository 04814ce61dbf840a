"""Encodes, decides and stores single mentions of a document that is stored already."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from heapq import nsmallest

from streamer.detection.spans import MentionSpan
from streamer.linking.analyser import Analyser
from streamer.linking.chains import Analysis, Decision
from streamer.linking.decide import decide
from streamer.newkb.core import NewKb
from streamer.newkb.storing import Targets, chain_row, search_terms
from streamer.progress import Stopwatch
from streamer.records import Document, is_new
from streamer.store import documents as stored
from streamer.store.database import AMONG, Database, as_list

_NEAREST = 200  # of the document's other mentions; they are encoded too, since a chain is read in their company


class SingleLinker:
    """Links one more span of a stored document, and leaves its other mentions as they are.

    `newkb` loads the NEW-KB, which only `decide` needs.
    """

    def __init__(self, database: Database, analyser: Analyser, newkb: Callable[[], NewKb]) -> None:
        self._db = database
        self._analyser = analyser
        self._newkb = newkb

    def analyse(self, document: int, span: MentionSpan, leaving: Sequence[int] = ()) -> Analysis:
        """Return an analysis with the span's chain alone. The mentions `leaving` count as gone."""
        query = f'SELECT start, "end", type FROM mentions WHERE document = ? AND id NOT {AMONG}'
        others = [MentionSpan(*row) for row in self._db.rows(query, document, as_list(leaving))]
        near = nsmallest(_NEAREST, others, key=lambda other: abs(other.start - span.start))
        spans = sorted([span, *near], key=lambda own: (own.start, own.end))
        row = self._db.rows("SELECT id, text, time FROM documents WHERE key = ?", document)[0]
        (whole,) = self._analyser.analyse_spans([Document(**row)], [spans], Stopwatch())
        chain, candidates = next(
            pair for pair in zip(whole.chains, whole.candidates, strict=True) if span in pair[0].spans
        )
        typed = replace(chain, evidence=replace(chain.evidence, type=span.type or chain.evidence.type))
        return replace(whole, chains=(typed,), candidates=(candidates,))

    def decide(self, document: int, span: MentionSpan, analysis: Analysis) -> Decision:
        """Decide the span as a batch would. A chain is decided as a whole, so it follows the rest of its chain."""
        newkb = self._newkb()
        newkb.catch_up()
        candidates = newkb.find_candidates([analysis])
        (decision,) = newkb.apply_overrides(candidates.chains, decide(candidates, newkb.linker_context))
        rest = {(other.start, other.end) for other in analysis.chains[0].spans if other != span}
        query = 'SELECT start, "end", entity, confidence FROM mentions WHERE document = ? AND entity IS NOT NULL'
        linked = [row for row in self._db.rows(query, document) if (row["start"], row["end"]) in rest]
        held = Counter(row["entity"] for row in linked)
        if not held or decision.entity_id in held:
            Targets(newkb.ledger, newkb.overlay).enrol(decision)
            return decision
        entity_id = held.most_common(1)[0][0]
        confidence = min(row["confidence"] for row in linked if row["entity"] == entity_id)
        return Decision("new" if is_new(entity_id) else "kb", entity_id, confidence, decision.ranking)

    def draft(self, document: int, span: MentionSpan, analysis: Analysis, why: stored.Reasons) -> stored.MentionRow:
        """Store the span's chain and search terms. Returns the row of its mention, which has no entity yet."""
        evidence, text = analysis.chains[0].evidence, analysis.text[span.start : span.end]
        stored.add_terms(self._db, search_terms(evidence.key.name, text, evidence.name))
        return stored.MentionRow(
            document=document,
            chain=stored.add_chains(self._db, [(chain_row(document, evidence), why)]),
            start=span.start,
            end=span.end,
            text=text,
            key=evidence.key.name,
            synonym=evidence.key.synonym,
            type=span.type,
            entity=None,
            confidence=0,
            gold=None,
            batch=self._db.value("SELECT batch FROM documents WHERE key = ?", document),
            tagger_version=None,
            found_by=span.found_by,
        )
