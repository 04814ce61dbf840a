"""Offers the stored passages that are most worth labelling for a type, marked with a guess."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pydantic import Field

from streamer.lessons.labels import Labelled, answered_passages, names_in
from streamer.lessons.lesson import Lesson, example_names, read_lesson
from streamer.lessons.passages import Place, as_passage
from streamer.lessons.pool import FULL, Pool
from streamer.models.embedder import Embedder
from streamer.models.network import Hardware
from streamer.store.database import Database
from streamer.store.folder import Folder
from streamer.store.ledger import last_seq
from streamer.store.lessons import mentions_within, type_key
from streamer.store.marks import Offsets
from streamer.views import schemas
from streamer.workspace.loader import Loader

MOST_OFFERED = 100  # at a time


class Offers(schemas.Seen):
    """The head of a lesson's queue."""

    lesson: Lesson
    items: list[schemas.Passage] = Field(description="The best first. To answer one, post a correction `answer`.")


class TeachingQueue:
    """A workspace's queue, for all its lessons. It keeps the encoder and a pool. One thread at a time may use it."""

    def __init__(self, folder: Folder, hardware: Hardware | None = None) -> None:
        self._folder = folder
        self._hardware = hardware
        self._embedder: Embedder | None = None
        self._pool: Pool | None = None

    def offer(self, kind: str, *, skip: Collection[str], count: int, growth: int) -> Offers:
        """Offer `count` passages whose ids are not in `skip`, after reading `growth` more into the pool."""
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            lesson = read_lesson(database, kind)
            pool, answered = self._usable_pool(database), answered_passages(database, lesson.type)
            examples = example_names(self._folder, database, lesson, names_in(list(answered.values())))
            pool.add(
                (place, as_passage(own.text, place, mentions_within(database, *place)))
                for place, own in answered.items()
                if schemas.passage_id(own.text) not in pool.numbers
            )
            pool.search(database, examples)
            pool.grow(database, growth)
            answers = {
                pool.numbers[schemas.passage_id(own.text)]: [(span.start, span.end) for span in own.mentions or ()]
                for own in answered.values()
            }
            barred = _barred(database, pool, answered, skip)
            while len(pool.places) - len(barred | answers.keys()) < count and pool.grow(database, 4 * count):
                barred = _barred(database, pool, answered, skip)
            offers = pool.picker.offer(examples, answers, skipped=barred, count=count) if pool.places else []
            items = [_offered(database, pool.places[own.passage], lesson.type, own.spans) for own in offers]
            return Offers(lesson=lesson, items=items, seq=last_seq(database))

    def grow(self, count: int) -> bool:
        """Read more passages into the pool of the last offer. Returns False if there is no room, or none."""
        with self._folder.connect() as database, database.transaction("DEFERRED"):
            return bool(self._pool and self._pool.grow(database, count))

    def make_room(self) -> None:
        """Drop a full pool, so that the next offer is from the latest documents."""
        if self._pool and len(self._pool.places) >= FULL:
            self._pool = None

    def _usable_pool(self, database: Database) -> Pool:
        self._embedder = self._embedder or Loader(self._folder, database, hardware=self._hardware).embedder
        if not self._pool or self._pool.is_worn(database):
            self._pool = Pool(self._embedder)
        return self._pool


def _barred(database: Database, pool: Pool, answered: Labelled, skip: Collection[str]) -> set[int]:
    """Find the pool's passages that are withdrawn or skipped, or that overlap an answered one."""
    taken = defaultdict(list)
    for place in answered:
        taken[place.document].append(place)
    overlapping = (
        number
        for number, place in enumerate(pool.places)
        if any(place.start < other.end and other.start < place.end for other in taken.get(place.document, ()))
    )
    skipped = (pool.numbers[own] for own in skip if own in pool.numbers)
    return {*pool.withdrawn(database), *overlapping, *skipped}


def _offered(database: Database, place: Place, kind: str, guess: Iterable[Offsets]) -> schemas.Passage:
    """Read a passage, and mark it. People's marks win over the guess, and that over the type's detected mentions."""
    doc_id, text = database.rows("SELECT id, text FROM documents WHERE key = ?", place.document)[0]
    rows = mentions_within(database, *place)
    ranked = [
        *((row["start"], row["end"], row["type"]) for row in rows if row["marked"]),
        *((place.start + start, place.start + end, kind) for start, end in guess),
        *((row["start"], row["end"], kind) for row in rows if type_key(row["type"]) == type_key(kind)),
    ]
    kept: dict[Offsets, str | None] = {}
    for start, end, own in ranked:
        if all(end <= left or right <= start for left, right in kept):
            kept[start, end] = own
    spans = sorted(span for span, own in kept.items() if type_key(own) == type_key(kind))
    words = text[place.start : place.end]
    return schemas.Passage(doc_id=doc_id, start=place.start, end=place.end, text=words, type=kind, spans=spans)
