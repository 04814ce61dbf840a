"""Takes a correction back, with the later links that followed it as a precedent."""

import sqlite3
from collections import Counter, defaultdict

from streamer.corrections.session import CorrectionSession, retitle
from streamer.corrections.unmarking import built_on, unmark
from streamer.errors import Conflict, InputError, NotFound
from streamer.newkb.overrides import SIGNAL
from streamer.records import is_new
from streamer.store.corrections import restore_pins, whole_of
from streamer.store.documents import set_signal
from streamer.store.ledger import LIVE
from streamer.store.marks import replaced_by_mark

_CORRECTIONS = "SELECT id, kind, source, target, mentions, last_mention, undone_by, part_of FROM corrections"
_BEFORE = """SELECT b.mention, b.entity, b.confidence, b.pinned, b.overruled, b.vouched,
                    m.key, m.synonym, m.entity AS now, m.pinned AS pinned_now
             FROM mentions_before b JOIN mentions m ON m.id = b.mention WHERE correction = ? ORDER BY m.id"""
_ENTITIES = """SELECT b.entity, b.status, b.pinned, e.status AS now, e.pinned AS pinned_now
               FROM entities_before b JOIN entities e ON e.id = b.entity WHERE correction = ? ORDER BY number"""
_FOLLOWED = f"""SELECT m.id FROM mentions m JOIN chains c ON c.id = chain
              WHERE entity IS ? AND key = ? AND synonym = ? AND m.id > ?
              AND pinned IS NULL AND json_extract(reasons, '$.signals.{SIGNAL}') = ?"""


def undo(session: CorrectionSession, number: int) -> None:
    correction = _undoable(session, number)
    for part in session.db.rows(f"{_CORRECTIONS} WHERE part_of = ? ORDER BY id DESC", number):
        _take_back(session, part)
    _take_back(session, correction)


def _take_back(session: CorrectionSession, correction: sqlite3.Row) -> None:
    database, number = session.db, correction["id"]
    mentions, entities = database.rows(_BEFORE, number), database.rows(_ENTITIES, number)
    pinning = {row["pinned_now"] for row in (*mentions, *entities)} - {number}
    if later := max(pinning | built_on(database, number), default=None):
        later, earlier = whole_of(database, later), whole_of(database, number)
        raise Conflict(f"correction {later} has built on correction {earlier}; undo that one first")
    session.concerns(correction["target"], correction["source"])
    session.row.mark_undoing(number, correction["mentions"])
    restore_pins(database, mentions, entities)
    for row in entities:
        changed = correction["kind"] == "confirm" or row["now"] not in LIVE
        if changed and is_new(row["entity"]) and row["status"] not in (None, row["now"]):
            session.ledger.set_status(row["entity"], row["status"], session.kind, session.author)
    if correction["kind"] == "rename":
        retitle(database, correction["source"], session.find)
        session.ledger.log(session.kind, session.author, correction["source"], correction["source"])
    if correction["kind"] == "split" and is_new(correction["source"]):
        session.hand_on_title(correction["target"], correction["source"])
    homes = {entity_id: session.home(entity_id) for entity_id in dict.fromkeys(row["entity"] for row in mentions)}
    _restore(session, mentions, homes)
    _return_followers(session, correction, mentions, homes)
    for made in (row["entity"] for row in entities if row["status"] is None and row["now"] in LIVE):
        origins = Counter(homes[row["entity"]] for row in mentions if row["now"] == made)
        home = next((origin for origin, _ in origins.most_common() if origin not in (None, made)), None)
        if home:
            session.ledger.merge(made, home, session.kind, session.author)
    unmark(session, number)


def _undoable(session: CorrectionSession, number: int) -> sqlite3.Row:
    rows = session.db.rows(f"{_CORRECTIONS} WHERE id = ? AND id != ?", number, session.id)
    if not rows:
        raise NotFound(f"there is no correction {number}; `streamer correct list` shows them")
    if rows[0]["kind"] == "undo":
        raise InputError(f"correction {number} is itself an undo; make the first correction again instead")
    if whole := rows[0]["part_of"]:
        raise InputError(f"correction {number} is a part of the answer {whole}; undo that one")
    if rows[0]["undone_by"]:
        raise Conflict(f"correction {number} has been undone already")
    return rows[0]


def _restore(session: CorrectionSession, mentions: list[sqlite3.Row], homes: dict[str | None, str | None]) -> None:
    groups: defaultdict[tuple[str | None, float], list[int]] = defaultdict(list)
    for row in mentions:
        groups[homes[row["entity"]], row["confidence"]].append(row["mention"])
    for (home, confidence), mention_ids in groups.items():
        session.ledger.assign(mention_ids, home, session.kind, session.author, confidence)


def _return_followers(
    session: CorrectionSession,
    correction: sqlite3.Row,
    mentions: list[sqlite3.Row],
    homes: dict[str | None, str | None],
) -> None:
    """Move the later mentions that followed the correction to where their precedents went back.

    Where an earlier correction had decided the precedent, they follow that one from now on.
    """
    replaced = {old["entity"]: old["pinned"] for old in replaced_by_mark(session.db, correction["id"]) if old["pinned"]}
    precedents = {(row["now"], row["key"], row["synonym"]): row for row in mentions}
    for group, row in precedents.items():
        followed = session.db.column(_FOLLOWED, *group, correction["last_mention"], correction["id"])
        session.ledger.assign(followed, homes[row["entity"]], session.kind, session.author, row["confidence"])
        if earlier := row["pinned"] or replaced.get(row["entity"]):
            set_signal(session.db, followed, SIGNAL, earlier)
