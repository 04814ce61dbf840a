"""A KB as one Arrow file, which opens at once whatever its size."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamer.errors import StreamerError
from streamer.records import Entity

TABLE = "entities.arrow"
_DIGEST = "digest"
_SCHEMA = pa.schema(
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
    with pa.ipc.new_file(str(folder / TABLE), _SCHEMA) as file:
        while part := list(islice(remaining, 65_536)):
            for entity in part:
                content.update(entity.model_dump_json(exclude={"extra"}).encode())
                if entity.extra:
                    extras.update(json.dumps([entity.id, entity.extra], sort_keys=True).encode())
                    has_extras = True
            file.write_table(pa.Table.from_pylist([_row(entity) for entity in part], _SCHEMA))
    (folder / _DIGEST).write_text(content.hexdigest()[:32] + (f"-{extras.hexdigest()[:16]}" if has_extras else ""))


def _row(entity: Entity) -> dict[str, Any]:
    return vars(entity) | {"extra": json.dumps(entity.extra, ensure_ascii=False) if entity.extra else None}


def _entity(row: dict[str, Any]) -> Entity:
    extra = row.pop("extra", None)
    return Entity(**row, extra=json.loads(extra)) if extra else Entity(**row)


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
        return list(self._columns["id"].take(pa.array(rows, pa.int64())).to_pylist())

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

    @cached_property
    def extra_names(self) -> list[str]:
        """The names of the other columns that any entity has, in the order in which they first occur."""
        chunks = self._columns["extra"].drop_null().chunks if "extra" in self._columns else []
        return list(
            dict.fromkeys(name for chunk in chunks for extra in chunk.to_pylist() for name in json.loads(extra))
        )

    def rows(self, start: int, count: int) -> Iterator[Entity]:
        for part in self._table.slice(start, count).to_batches(4096):
            yield from map(_entity, part.to_pylist())
