"""A NEW-KB in memory, in which analysed documents can be replayed without touching a workspace."""

from collections.abc import Callable, Sequence

from streamer.batches import Batch
from streamer.linking.chains import Analysis, Decision, Offer
from streamer.linking.decide import decide
from streamer.linking.linker import Rules
from streamer.linking.overlay import Overlay
from streamer.newkb.core import NewKb
from streamer.records import Document
from streamer.store.database import Database
from streamer.store.folder import initialise


def scratch_newkb(overlay: Overlay, rules: Rules) -> NewKb:
    """Close its `db` when done."""
    database = Database.connect(":memory:", write=True)
    initialise(database, rules.settings)
    return NewKb(database, overlay, rules)


def replay_batch(
    newkb: NewKb,
    documents: Sequence[Document],
    analyses: Sequence[Analysis],
    decider: Callable[[Offer, Rules], list[Decision]] = decide,
) -> list[Decision]:
    """Decide and store one batch of documents with distinct ids. Returns the decision for each chain in turn."""
    offer = newkb.offer(analyses)
    decisions = decider(offer, newkb.rules)
    with newkb.db.transaction():
        newkb.add(Batch(tuple(documents)), documents, offer.analyses, decisions)
    return decisions
