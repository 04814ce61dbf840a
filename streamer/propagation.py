"""Signs, which need no labels, that errors are settling in the NEW-KB."""

from collections.abc import Sequence

from streamer.linking.chains import Chain, Decision
from streamer.store.database import Database, as_list
from streamer.store.ledger import REPAIR

CLOSE = 0.2  # a candidate with this chance was a near miss


def provisional_links(database: Database, chains: Sequence[Chain], decisions: Sequence[Decision]) -> int:
    """The mentions that these decisions give to entities which are, as yet, provisional."""
    links = [(chain, each.entity_id) for chain, each in zip(chains, decisions, strict=True) if each.outcome == "new"]
    query = "SELECT id FROM entities WHERE id IN (SELECT value FROM json_each(?)) AND status = 'provisional'"
    provisional = set(database.column(query, as_list(entity_id for _, entity_id in links)))
    return sum(len(chain.spans) for chain, entity_id in links if entity_id in provisional)


def suspected_duplicates(decisions: Sequence[Decision]) -> int:
    """The entities that these decisions found although a known one, in either KB, was a near miss."""
    nil = (each for each in decisions if each.cluster is not None)
    return len(
        {e.cluster for e in nil if any(chance >= CLOSE for _, chance in (*e.ranking.kb[:1], *e.ranking.new[:1]))}
    )


def moved_since(database: Database, seq: int) -> int:
    """The mentions that repairs have moved since that change."""
    query = 'SELECT total(json_array_length(mention_ids)) FROM changes WHERE seq > ? AND "by" = ?'
    return int(database.value(query, seq, REPAIR.name))
