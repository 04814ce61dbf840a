"""A KB as one Arrow file, which opens at once whatever its size."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamer.errors import StreamerError
from streamer.progress import Progress
from streamer.records import Entity
from streamer.vectors import Indices

TABLE = "entities.arrow"
_DIGEST = "digest"
_PART = 4096  # entities that are read at a time
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "title": pa.string(),
        "description": pa.string(),
        "aliases": pa.list_(pa.string()),
        "type": pa.string(),
        "replaces": pa.list_(pa.string()),
        "extra": pa.string(),  # a JSON object, or null; a table of format 1 lacks the column
    }
)


def write_table(entities: Iterable[Entity], folder: Path) -> None:
    """Write the entities into `folder`, with a digest of them that is the same for any file format."""
    content, extras, has_extras = hashlib.sha256(), hashlib.sha256(), False
    remaining = iter(entities)
    with pa.ipc.new_file(str(folder / TABLE), SCHEMA) as file:
        while part := list(islice(remaining, 65_536)):
            for entity in part:
                content.update(entity.model_dump_json(exclude={"extra"}).encode())
                if entity.extra:
                    extras.update(json.dumps([entity.id, entity.extra], sort_keys=True).encode())
                    has_extras = True
            file.write_table(pa.Table.from_pylist([_row(entity) for entity in part], SCHEMA))
    (folder / _DIGEST).write_text(content.hexdigest()[:32] + (f"-{extras.hexdigest()[:16]}" if has_extras else ""))


def _row(entity: Entity) -> dict[str, Any]:
    return vars(entity) | {"extra": json.dumps(entity.extra, ensure_ascii=False) if entity.extra else None}


def _entity(row: dict[str, Any]) -> Entity:
    """Make an entity without checking it again, which would take most of the time of a pass over the KB."""
    extra = json.loads(row["extra"]) if row.get("extra") else {}
    row.update(aliases=tuple(row["aliases"]), replaces=tuple(row["replaces"]), extra=extra)
    state = {
        "__dict__": row,
        "__pydantic_fields_set__": set(row),
        "__pydantic_extra__": None,
        "__pydantic_private__": None,
    }
    entity = Entity.__new__(Entity)
    entity.__setstate__(state)  # `model_construct` takes as long as checking
    return entity


def without_extras(kb_digest: str) -> str:
    """Return the digest that the same KB has without its other columns, which format 1 did not keep."""
    return kb_digest.partition("-")[0]


def table_digest(folder: Path) -> str:
    return (folder / _DIGEST).read_text()


class KbTable:
    """The KB's entities by row, memory-mapped."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._columns = {name: table[name] for name in table.column_names}

    @classmethod
    def open(cls, path: Path) -> "KbTable":
        try:
            return cls(pa.ipc.open_file(pa.memory_map(str(path))).read_all())
        except pa.ArrowInvalid as error:
            raise StreamerError(f"{path} is damaged ({error}); put it back from a backup") from None

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, row: int) -> Entity:
        return _entity({name: column[row].as_py() for name, column in self._columns.items()})

    def __iter__(self) -> Iterator[Entity]:
        return self.rows(0, len(self))

    def ids(self) -> list[str]:
        """List the ids, in the order of the rows."""
        return list(self._columns["id"].to_pylist())

    def ids_at(self, rows: Sequence[int]) -> list[str]:
        ids = self._columns["id"]
        if len(rows) < len(self) // 1000:  # `take` would first copy the whole column into one piece
            return [ids[row].as_py() for row in rows]
        return list(ids.take(pa.array(rows, pa.int64())).to_pylist())

    def sample(self, most: int) -> "KbTable":
        """Return the table, or `most` evenly spread rows if it has more."""
        if len(self) <= most:
            return self
        return KbTable(self._table.take(np.linspace(0, len(self) - 1, most, dtype=np.int64)))

    def spellings(self) -> Iterator[list[str]]:
        """Yield each entity's title and aliases. It is much quicker than reading the entities."""
        for part in self._table.to_batches(_PART):
            for title, aliases in zip(part["title"].to_pylist(), part["aliases"].to_pylist(), strict=True):
                yield [title, *aliases]

    def rows_of(self, ids: "Sequence[str] | KbTable") -> Indices:
        """Return the row of each of these ids, or of another table's, with -1 for one that is missing."""
        wanted = ids._columns["id"] if isinstance(ids, KbTable) else pa.array(ids, pa.string())
        return np.array(pc.index_in(wanted, self._columns["id"]).fill_null(-1), dtype=np.int64)

    def rows_unlike(self, other: "KbTable", counterparts: Indices) -> Indices:
        """Return the rows that are not stored just as their counterpart in `other` is, or that have none."""
        unlike, paired = counterparts < 0, pa.array(counterparts, mask=counterparts < 0)
        for name in SCHEMA.names:
            own, others = self._as_text(name), other._as_text(name).take(paired)
            unlike |= np.array(pc.not_equal(own, others).fill_null(True), dtype=bool)
        return np.flatnonzero(unlike)

    def heirs(self) -> dict[str, str]:
        """Map each id in an entity's `replaces` to that entity's."""
        replaces = self._columns["replaces"]
        heirs = self._columns["id"].take(pc.list_parent_indices(replaces))
        return dict(zip(pc.list_flatten(replaces).to_pylist(), heirs.to_pylist(), strict=True))

    @cached_property
    def types(self) -> frozenset[str]:
        """The types in use, in lower case."""
        return frozenset(kind.casefold() for kind in self._columns["type"].unique().to_pylist() if kind)

    def of_type(self, kind: str, most: int) -> list[Entity]:
        """Return up to `most` entities of a type, whatever its case, from evenly spread rows."""
        column = self._columns["type"]
        spellings = [own for own in column.unique().to_pylist() if own and own.casefold() == kind.casefold()]
        rows = pc.indices_nonzero(pc.is_in(column, pa.array(spellings, pa.string())))
        return [self[row] for row in rows[:: len(rows) // most + 1].to_pylist()]

    def write_changed(self, changes: Mapping[str, Entity | None], folder: Path) -> Indices:
        """Write a table with the rows that `changes` does not name, and then its entities. Returns those rows."""
        unchanged = pc.invert(pc.is_in(self._columns["id"], pa.array(changes, pa.string())))
        kept = pc.indices_nonzero(unchanged.combine_chunks())
        added = pa.Table.from_pylist([_row(entity) for entity in changes.values() if entity], SCHEMA)
        with pa.ipc.new_file(str(folder / TABLE), SCHEMA) as file:
            whole = pa.concat_tables([self._table.filter(unchanged), added], promote_options="default")
            file.write_table(whole)
        return np.array(kept, dtype=np.int64)

    def rows(self, start: int, count: int) -> Iterator[Entity]:
        for part in self._table.slice(start, count).to_batches(_PART):
            yield from map(_entity, part.to_pylist())

    def _as_text(self, name: str) -> pa.ChunkedArray:
        """Return a column as strings without nulls, since Arrow compares no lists."""
        column = self._columns.get(name, pa.nulls(len(self), pa.string()))
        return (
            (pc.binary_join(column, "\0") if pa.types.is_list(column.type) else column)
            .fill_null("")
            .cast(pa.large_string())
        )


def reported(kb: KbTable, task: str, progress: Progress) -> Iterator[Entity]:
    """Yield every entity, and report the progress of `task` unless the KB is small."""
    for start in range(0, len(kb), _PART):
        yield from kb.rows(start, _PART)
        if len(kb) > _PART:
            progress(task, min(len(kb), start + _PART), len(kb))
