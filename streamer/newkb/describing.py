"""Derives a new entity's title, type and status from the mentions that it has now."""

from streamer.newkb.index import commonest_chains
from streamer.records import is_new
from streamer.store.database import Database
from streamer.store.ledger import LINKER, LIVE, Ledger


def describe_touched(database: Database, ledger: Ledger, confirm_after: int) -> list[str]:
    """Bring the new entities that the ledger touched up to date, and return them."""
    touched = sorted(each for each in ledger.touched if is_new(each))
    for entity_id in touched:
        status, documents = database.rows("SELECT status, documents FROM entities WHERE id = ?", entity_id)[0]
        if chains := commonest_chains(database, entity_id, 1):
            database.execute(
                """UPDATE entities SET (title, type) = (
                       SELECT coalesce(given_title, name), chains.type FROM chains WHERE chains.id = ?) WHERE id = ?""",
                (chains[0], entity_id),
            )
            if status == "provisional" and documents >= confirm_after:
                ledger.set_status(entity_id, "confirmed", "confirm", LINKER)
        else:
            database.execute("UPDATE entities SET title = '' WHERE id = ?", (entity_id,))
            if status in LIVE:
                ledger.set_status(entity_id, "removed", "remove", LINKER)
    ledger.touched.clear()
    return touched
