"""Finds entities by name, and those that lie near one."""

from itertools import chain

from streamer.curation import shapes
from streamer.curation.candidates import alternatives
from streamer.curation.corrections import LARGEST
from streamer.curation.shapes import Card, Page
from streamer.curation.views import Views, paged
from streamer.errors import NotFound
from streamer.names import name_of
from streamer.store.ledger import LIVE, last_seq

_HITS = 24  # from each index
_SPELLINGS = 50
_NEIGHBOURS = 8
_SAMPLE = 12
_NEAR = 0.02  # the least chance of a neighbour
_BEYOND = "\U0010ffff"
_BY_KEY = "SELECT entity FROM spellings WHERE key >= ?1 AND key < ?2 ORDER BY key LIMIT ?3"
_BY_TERM = """SELECT entity FROM terms CROSS JOIN spellings USING (key, text)
              WHERE term >= ?1 AND term < ?2 ORDER BY term LIMIT ?3"""


def search(views: Views, query: str, cursor: int | None, limit: int) -> Page[Card]:
    """By id, by the beginning of a spelling or of one of its later words, or in the KB by likeness.

    Without a query, the NEW-KB from its newest entity.
    """
    database = views.db
    if not (query := query.strip()):
        rows = database.rows(
            """SELECT number, id FROM entities INDEXED BY entities_growing
               WHERE source = 'new' AND status IN ('provisional', 'confirmed') AND number < ?
               ORDER BY number DESC LIMIT ?""",
            *(cursor or LARGEST, limit + 1),
        )
        return paged(database, rows, limit, lambda row: views.follow(row["id"])[0])
    try:
        by_id = [views.follow(query)[0].id]
    except NotFound:
        by_id = []
    name, overlay = name_of(query), views.overlay
    renamed = database.rows("SELECT id, given_title FROM entities WHERE given_title IS NOT NULL")
    spelt = [*_spelt(views, name.key), *(each for each, title in renamed if name.key in name_of(title).key)]
    added = [each for each, entry in overlay.added.items() if any(name.key in own.key for own in entry.names)]
    listed = [overlay.snapshot.entry(row).entity.id for row in overlay.snapshot.by_spelling(name, _HITS // 2)]
    found = [card for card in views.cards([*spelt, *added[:_HITS], *listed]).values() if card.status in LIVE]
    mentioned = set(spelt)

    def standing(card: Card) -> tuple[bool, bool, int]:
        keys = [name_of(text).key for text in (card.title, *card.aliases)]
        holds = card.id in mentioned or any(name.key in key for key in keys)
        return name.key not in keys, not holds, -card.mentions if holds else 0

    ranked = list(views.cards([*by_id, *(card.id for card in sorted(found, key=standing))]).values())
    start = cursor or 0
    more = start + limit if start + limit < len(ranked) else None
    return Page(items=ranked[start : start + limit], next=more, seq=last_seq(database))


def entity_view(views: Views, entity_id: str) -> shapes.EntityView:
    card, redirects = views.follow(entity_id)
    spellings = views.db.rows(
        "SELECT text, sum(mentions) AS mentions FROM spellings WHERE entity = ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?",
        *(card.id, _SPELLINGS),
    )
    return shapes.EntityView(
        **vars(card),
        redirects=redirects,
        spellings=[shapes.Spelling(**row) for row in spellings],
        neighbours=_neighbours(views, card),
        seq=last_seq(views.db),
    )


def _neighbours(views: Views, card: Card) -> list[shapes.Candidate]:
    """The rivals that the linker weighed, then entities whose names begin or end alike."""
    sample = views.db.column("SELECT id FROM mentions WHERE entity = ? LIMIT ?", card.id, _SAMPLE)
    chances = {each: chance for each, chance in alternatives(views.db, sample).items() if chance >= _NEAR}
    words = name_of(card.title).words
    alike = (each for word in dict.fromkeys(words[:1] + words[-1:]) for each in _spelt(views, word))
    near = [each for each in dict.fromkeys(chain(chances, alike)) if each != card.id][:_NEIGHBOURS]
    return [shapes.Candidate(entity=each, chance=chances.get(each.id)) for each in views.cards(near).values()]


def _spelt(views: Views, prefix: str) -> list[str]:
    return [each for query in (_BY_KEY, _BY_TERM) for each in views.db.column(query, prefix, prefix + _BEYOND, _HITS)]
