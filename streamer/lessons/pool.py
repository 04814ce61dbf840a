"""The bounded pool of passages that the picker chooses from."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import lru_cache, partial
from itertools import islice

from streamer.lessons.passages import Place, cut_document
from streamer.models.embedder import Embedder
from streamer.store.database import AMONG, Database, as_list
from streamer.store.full_text import as_phrase, documents_holding
from streamer.teaching.chunks import Passage
from streamer.views.schemas import passage_id

FULL = 15_000  # passages; beyond it only those with an answer or an example name are added
_SEARCHED_NAMES = 25  # at a time
_SEARCHED_DOCUMENTS = 30  # for one name
_FOUND = 150  # passages, shared among the names that are searched at a time


class Pool:
    """Passages with distinct texts. `places` has a place of each, in the picker's order."""

    def __init__(self, embedder: Embedder) -> None:
        from streamer.teaching.picker import Picker  # scikit-learn takes a second to import

        self.picker = Picker(embedder)
        self.places: list[Place] = []
        self.numbers: dict[str, int] = {}  # by the passage's id
        self._read: set[int] = set()  # the documents that `grow` has cut
        self._waiting: deque[tuple[Place, Passage]] = deque()
        self._searched: set[str] = set()

    def add(self, passages: Iterable[tuple[Place, Passage]]) -> None:
        """Add passages. A text that the pool has is not encoded again, and is from now on offered at the new place."""
        fresh: dict[str, tuple[Place, Passage]] = {}
        for place, passage in passages:
            if (own := passage_id(passage.text)) in self.numbers:
                self.places[self.numbers[own]] = place
            else:
                fresh.setdefault(own, (place, passage))
        if fresh:
            self.picker.add([passage for _, passage in fresh.values()])
        self.numbers |= {own: number for number, own in enumerate(fresh, len(self.places))}
        self.places += [place for place, _ in fresh.values()]

    def search(self, database: Database, names: Sequence[str]) -> None:
        """Add passages that hold these names. One call searches for some of them, and the next for further ones."""
        names = [name for name in names if name not in self._searched][:_SEARCHED_NAMES]
        passages_of = lru_cache(_SEARCHED_DOCUMENTS)(partial(cut_document, database))  # a long one has many names
        for name in names:
            phrase, keys = as_phrase(name), documents_holding(database, name, _SEARCHED_DOCUMENTS)
            holding = (cut for key in keys for cut in passages_of(key) if phrase in as_phrase(cut[1].text))
            self.add(islice(holding, _FOUND // len(names)))
        self._searched.update(names)

    def grow(self, database: Database, count: int) -> bool:
        """Read up to `count` more passages of the latest documents. Returns False if there is no room, or none."""
        if (count := min(count, FULL - len(self.places))) <= 0:
            return False
        with closing(database.execute("SELECT key FROM documents ORDER BY key DESC")) as rows:
            unread = (key for (key,) in rows if key not in self._read)
            while len(self._waiting) < count and (key := next(unread, None)):
                self._waiting += cut_document(database, key)
                self._read.add(key)
        taken = [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]
        self.add(taken)
        return bool(taken)

    def withdrawn(self, database: Database) -> set[int]:
        """Find the passages whose document has been forgotten or replaced. A key is never used again."""
        keys = as_list({place.document for place in self.places})
        stored = set(database.column(f"SELECT key FROM documents WHERE key {AMONG}", keys))
        return {number for number, place in enumerate(self.places) if place.document not in stored}

    def is_worn(self, database: Database) -> bool:
        """Tell whether a new pool should take this one's place, since the picker cannot drop a passage."""
        return len(self.places) > FULL * 4 // 3 or 3 * len(self.withdrawn(database)) > len(self.places)
