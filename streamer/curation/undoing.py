"""Takes a correction back, with what it has taught since."""

import sqlite3
from collections import Counter, defaultdict

from streamer.curation.act import Act, retitle
from streamer.curation.precedents import SIGNAL
from streamer.errors import Conflict, InputError, NotFound
from streamer.records import is_new
from streamer.store.ledger import LIVE, resolve

_BEFORE = """SELECT b.*, m.key, m.entity AS now, m.pinned AS pinned_now
             FROM mentions_before b JOIN mentions m ON m.id = b.mention WHERE correction = ? ORDER BY m.id"""
_ENTITIES = """SELECT b.*, e.status AS now, e.pinned AS pinned_now
               FROM entities_before b JOIN entities e ON e.id = b.entity WHERE correction = ? ORDER BY number"""
_TAUGHT = f"""SELECT m.id FROM mentions m JOIN chains c ON c.id = chain WHERE entity IS ? AND key = ? AND m.id > ?
              AND pinned IS NULL AND json_extract(reasons, '$.signals.{SIGNAL}') = ?"""


def undo(act: Act, number: int) -> None:
    database = act.db
    correction = _standing(act, number)
    mentions, entities = database.rows(_BEFORE, number), database.rows(_ENTITIES, number)
    if later := max({row["pinned_now"] for row in (*mentions, *entities)} - {number}, default=None):
        raise Conflict(f"correction {later} has built on correction {number}; undo that one first")
    act.concerns(correction["target"], correction["source"])
    database.execute("UPDATE corrections SET undone_by = ? WHERE id = ?", (act.id, number))
    database.execute("UPDATE corrections SET mentions = ? WHERE id = ?", (len(mentions), act.id))
    for row in entities:
        database.execute("UPDATE entities SET pinned = ? WHERE id = ?", (row["pinned"], row["entity"]))
        changed = correction["kind"] == "confirm" or row["now"] not in LIVE
        if changed and is_new(row["entity"]) and row["status"] not in (None, row["now"]):
            act.ledger.set_status(row["entity"], row["status"], act.kind, act.author)
    if correction["kind"] == "rename":
        retitle(database, correction["source"], act.find)
        act.ledger.log(act.kind, act.author, correction["source"], correction["source"])
    homes = {each: _home(act, each) for each in dict.fromkeys(row["entity"] for row in mentions)}
    _restore(act, mentions, homes)
    _untrain(act, correction, mentions, homes)
    for made in (row["entity"] for row in entities if row["status"] is None and row["now"] in LIVE):
        origins = Counter(homes[row["entity"]] for row in mentions if row["now"] == made)
        home = next((each for each, _ in origins.most_common() if each not in (None, made)), None)
        if home:
            act.ledger.merge(made, home, act.kind, act.author)


def _standing(act: Act, number: int) -> sqlite3.Row:
    rows = act.db.rows("SELECT * FROM corrections WHERE id = ? AND id != ?", number, act.id)
    if not rows:
        raise NotFound(f"there is no correction {number}; `streamer correct list` shows them")
    if rows[0]["kind"] == "undo":
        raise InputError(f"correction {number} is itself an undo; make the first correction again instead")
    if rows[0]["undone_by"]:
        raise Conflict(f"correction {number} has been undone already")
    return rows[0]


def _home(act: Act, entity_id: str | None) -> str | None:
    """Where mentions that came from this entity go back to. The KB may have retired it meanwhile."""
    if entity_id is None:
        return None
    home = resolve(act.db, entity_id)
    return home if act.db.value("SELECT status FROM entities WHERE id = ?", home) in LIVE else act.ledger.issue()


def _restore(act: Act, mentions: list[sqlite3.Row], homes: dict[str | None, str | None]) -> None:
    groups: defaultdict[tuple[str | None, float], list[int]] = defaultdict(list)
    for row in mentions:
        groups[homes[row["entity"]], row["confidence"]].append(row["mention"])
    for (home, confidence), mention_ids in groups.items():
        act.ledger.settle(mention_ids, home, act.kind, act.author, confidence)
    act.db.executemany(
        "UPDATE mentions SET pinned = ?, overruled = ? WHERE id = ?",
        [(row["pinned"], row["overruled"], row["mention"]) for row in mentions],
    )


def _untrain(
    act: Act, correction: sqlite3.Row, mentions: list[sqlite3.Row], homes: dict[str | None, str | None]
) -> None:
    """The later mentions that followed it go where their precedents went."""
    precedents = {(row["now"], row["key"]): row for row in mentions}
    for (holder, key), row in precedents.items():
        taught = act.db.column(_TAUGHT, holder, key, correction["last_mention"], correction["id"])
        act.ledger.settle(taught, homes[row["entity"]], act.kind, act.author, row["confidence"])
