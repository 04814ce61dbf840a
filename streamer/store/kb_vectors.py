"""Keeps, in the user's cache, the vectors of the KB texts that were encoded on demand. A node's processes share it."""

import logging
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np

from streamer.files.cache import cache_root
from streamer.models.card import read_card
from streamer.models.embedder import Embedder
from streamer.vectors import Vectors

logger = logging.getLogger(__name__)

_BUSY_SECONDS = 5
_SAVED_AT_ONCE = 1024  # texts, so that other processes need not wait for the end of a long call


class KbVectors:
    """Embeds texts of a KB with a prepared `encoder`, which `load` is asked for only when one is embedded.

    Each text is encoded alone, so its vector is the same whether or not it was kept. A file that cannot be used
    costs only time, and a damaged one is begun again.
    """

    def __init__(self, encoder: Path, load: Callable[[], Embedder]) -> None:
        self.dimension = read_card(encoder).dimension
        self._path = cache_root() / "vectors" / f"{encoder.name}.db"
        self._load = load
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self.dimension), dtype=np.int8)
        for start in range(0, len(texts), _SAVED_AT_ONCE):
            blobs = self._embed_part(texts[start : start + _SAVED_AT_ONCE])
            vectors[start : start + len(blobs)] = np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1)
        return vectors

    def _embed_part(self, texts: Sequence[str]) -> list[bytes]:
        embedder = self._load()
        runtime = embedder.model.runtime  # a GPU's vectors differ a little from a CPU's
        keys = [blake2b(f"{runtime} {text}".encode(), digest_size=16).digest() for text in texts]
        known = self._read(keys)
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            fresh = dict(zip(missing, map(bytes, embedder.embed(list(missing.values()))), strict=True))
            if embedder.model.runtime == runtime:
                self._save(fresh)
            known |= fresh
        return [known[key] for key in keys]

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        query = f"SELECT key, vector FROM vectors WHERE key IN ({', '.join('?' * len(keys))}) AND length(vector) = ?"
        known: dict[bytes, bytes] = {}
        with self._tolerant():
            known.update(self._connect().execute(query, [*keys, self.dimension]))
        return known

    def _save(self, vectors: Mapping[bytes, bytes]) -> None:
        with self._tolerant(), self._connect() as connection:
            connection.executemany("INSERT OR REPLACE INTO vectors (key, vector) VALUES (?, ?)", vectors.items())

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._path, _BUSY_SECONDS, check_same_thread=False)
            weakref.finalize(self, self._connection.close)
            self._connection.executescript(
                """PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;
                   CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);"""
            )
        return self._connection

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.DatabaseError, OSError) as error:
                logger.debug("%s cannot be used: %s", self._path, error)
                if self._connection:
                    self._connection.close()
                self._connection = None
                if type(error) is sqlite3.DatabaseError:  # damaged, and not just busy, full or read-only
                    for suffix in ("", "-wal", "-shm"):
                        with suppress(OSError):
                            Path(f"{self._path}{suffix}").unlink()
