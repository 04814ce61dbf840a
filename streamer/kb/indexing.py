"""Builds the snapshot of a KB in the cache. Its vectors are made in parts, so that an interrupted build resumes."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.files.cache import cached, digest
from streamer.files.drafts import drafted
from streamer.kb import common_names
from streamer.kb.dense import MANY, write_dense_index
from streamer.kb.entry import entity_names
from streamer.kb.lexical import LexicalWriter
from streamer.kb.lexicon import Lexicon
from streamer.kb.table import TABLE, KbTable, reported
from streamer.kb.vector_file import write_vectors
from streamer.progress import Progress
from streamer.records import Entity
from streamer.settings import Settings
from streamer.text.names import Name
from streamer.vectors import Indices, Vectors

Embedded = tuple[Vectors, Vectors, list[int]]
EmbedParts = Callable[[Iterable[Sequence[Entity]]], Iterator[Embedded]]

ENCODED_AHEAD_UP_TO = 50_000  # entities
_PART = 1024
_PARTS = "parts"
_COPIED = 65_536  # vectors at a time
_LAYOUT = 1  # raise it when the files, or the way that names are compared, change


class Reused(NamedTuple):
    """The snapshot of an earlier KB, and those of its `rows` with which this KB begins. Their vectors are copied."""

    snapshot: Callable[[], Path]
    rows: Callable[[], Indices]


def is_encoded_ahead(settings: Settings, entities: int) -> bool:
    """Tell whether a KB of this size has all its vectors in its snapshot. Dense retrieval alone cannot do without."""
    if settings.retrieval == "dense" or settings.kb_encoding == "ahead":
        return True
    return settings.kb_encoding == "auto" and entities <= ENCODED_AHEAD_UP_TO


def index_kb(
    table: Path,
    kb_digest: str,
    encoder: Path,
    embed_parts: EmbedParts,
    progress: Progress,
    reused: Reused | None = None,
) -> Path:
    """Return the folder of a snapshot with all vectors. `embed_parts` maps `embed_entities` over the KB's parts."""

    def build(draft: Path) -> None:
        kb = KbTable.open(table)
        kept = reused.rows() if reused else np.zeros(0, dtype=np.int64)
        earlier = reused.snapshot() if reused and len(kept) else None
        parts = _encode(kb.rows, range(len(kept), len(kb)), embed_parts, draft, progress)
        counts = {"names": _write_spellings(table, draft, progress), "entities": len(kb)}
        for kind, count in counts.items():
            pieces = chain(_copied(earlier, kept, kind) if earlier else (), _read_parts(parts, kind))
            vectors = write_vectors(draft / f"{kind}.npy", count, pieces)
            if kind == "names" or count <= MANY:  # only the paper's retrieval searches the entities' vectors
                write_dense_index(vectors, draft / f"{kind}.faiss")
        shutil.rmtree(draft / _PARTS)

    return cached(f"snapshots/{digest(kb_digest, encoder.name, _LAYOUT, *(['reused'] if reused else []))}", build)


def index_on_demand(table: Path, kb_digest: str, encoder: Path, embed_parts: EmbedParts, progress: Progress) -> Path:
    """Return the folder of a snapshot that has the vectors of the KB's common names alone."""

    def build(draft: Path) -> None:
        _write_spellings(table, draft, progress)
        names = common_names.choose_common_names(KbTable.open(table), Lexicon.read(draft))

        def as_entities(start: int, count: int) -> Iterator[Entity]:
            return (Entity(id=str(row), title=text) for row, text in names[start : start + count])

        parts = _encode(as_entities, range(len(names)), embed_parts, draft, progress)
        write_vectors(draft / common_names.VECTORS, len(names), _read_parts(parts, "names"))
        np.save(draft / common_names.ROWS, np.array([row for row, _ in names], dtype=np.int64))
        shutil.rmtree(draft / _PARTS)

    return cached(f"snapshots/{digest(kb_digest, encoder.name, _LAYOUT, 'on demand')}", build)


def _encode(
    read: Callable[[int, int], Iterable[Entity]], rows: range, embed_parts: EmbedParts, draft: Path, progress: Progress
) -> list[Path]:
    """Encode these rows, except for the parts that an earlier try left. Returns a file for each part, at least one."""
    (draft / _PARTS).mkdir(exist_ok=True)
    paths = {start: draft / _PARTS / f"{start}.npz" for start in rows[::_PART] or [rows.start]}
    missing = [start for start, path in paths.items() if not path.exists()]
    results = embed_parts(list(read(start, _PART)) for start in missing)
    for start in missing:
        if rows:
            progress("Indexing the KB", start - rows.start, len(rows))
        _save_part(next(results), paths[start])
    if rows:
        progress("Indexing the KB", len(rows), len(rows))
    return list(paths.values())


def _write_spellings(table: Path, folder: Path, progress: Progress) -> int:
    """Write all of a snapshot that needs no encoder, in one pass over the KB. Returns the number of names."""
    kb = KbTable.open(table)
    lexical, counts = LexicalWriter(len(kb)), np.zeros(len(kb) + 1, dtype=np.int64)

    def names() -> Iterator[list[Name]]:
        for row, entity in enumerate(reported(kb, "Indexing the KB's spellings", progress), 1):
            own = entity_names(entity)
            lexical.add(entity, own)
            counts[row] = len(own)
            yield own

    Lexicon.of_names(names()).write(folder)
    lexical.write(folder)
    np.save(folder / "firsts.npy", np.cumsum(counts))
    shutil.copyfile(table, folder / TABLE)
    return int(counts.sum())


def _save_part(part: Embedded, path: Path) -> None:
    with drafted(path) as draft, draft.open("wb") as file:
        np.savez(file, names=part[0], entities=part[1])


def _read_parts(paths: Iterable[Path], kind: str) -> Iterator[Vectors]:
    for path in paths:
        with np.load(path) as part:
            yield part[kind]


def _copied(snapshot: Path, rows: Indices, kind: str) -> Iterator[Vectors]:
    """Yield the vectors of these rows of a snapshot: of their `names`, or of the `entities` themselves."""
    vectors = np.load(snapshot / f"{kind}.npy", mmap_mode="r")
    if kind == "names":
        counts = np.diff(np.load(snapshot / "firsts.npy"))
        rows = np.flatnonzero(np.repeat(np.isin(np.arange(len(counts)), rows), counts))
    for start in range(0, len(rows), _COPIED):
        yield vectors[rows[start : start + _COPIED]]
