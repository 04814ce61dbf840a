"""What else some mentions might name, by the candidates that their decisions kept."""

import json
from collections import defaultdict
from collections.abc import Sequence

from streamer.store.database import AMONG, Database, as_list
from streamer.store.ledger import LIVE, resolve

_FAINT = 0.001


def alternatives(database: Database, mention_ids: Sequence[int]) -> dict[str, float]:
    """Each candidate, as its id resolves now, with its mean chance over these mentions. The likeliest is first."""
    query = f"SELECT reasons, count(*) FROM mentions m JOIN chains c ON c.id = chain WHERE m.id {AMONG} GROUP BY c.id"
    sums: defaultdict[str, float] = defaultdict(float)
    for reasons, count in database.rows(query, as_list(mention_ids)):
        why = json.loads(reasons)
        for entity_id, chance in (*why["kb"], *why["new"]):
            if chance > _FAINT:
                sums[entity_id] += chance * count / len(mention_ids)
    chances: dict[str, float] = {}
    for entity_id, chance in sorted(sums.items(), key=lambda item: (-item[1], item[0])):
        current = resolve(database, entity_id) or entity_id
        if database.value("SELECT status FROM entities WHERE id = ?", current) in (None, *LIVE):
            chances.setdefault(current, min(chance, 1.0))
    return chances


def are_apart(database: Database, one: str, other: str) -> bool:
    """Whether a person has said that these two are not the same. A relink says so only if it made its target."""
    query = """SELECT 1 FROM corrections WHERE (source, target) = (?, ?) AND undone_by IS NULL AND (
                   kind IN ('split', 'separate') OR kind = 'relink' AND EXISTS (
                       SELECT 1 FROM entities_before WHERE (correction, entity) = (id, target) AND status IS NULL))"""
    return bool(database.value(query, one, other) or database.value(query, other, one))
