"""A KB as one Arrow file, which opens at once whatever its size."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

import pyarrow as pa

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
    }
)


def write_table(entities: Iterable[Entity], folder: Path) -> None:
    """Write the entities into `folder`, with a digest of them that is the same for any file format."""
    content = hashlib.sha256()
    remaining = iter(entities)
    with pa.ipc.new_file(str(folder / TABLE), _SCHEMA) as file:
        while part := list(islice(remaining, 65_536)):
            for entity in part:
                content.update(entity.model_dump_json().encode())
            file.write_table(pa.Table.from_pylist([vars(entity) for entity in part], _SCHEMA))
    (folder / _DIGEST).write_text(content.hexdigest()[:32])


def table_digest(folder: Path) -> str:
    return (folder / _DIGEST).read_text()


class KbTable:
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
        return Entity(**{name: column[row].as_py() for name, column in self._columns.items()})

    def __iter__(self) -> Iterator[Entity]:
        return self.rows(0, len(self))

    @cached_property
    def types(self) -> frozenset[str]:
        """The types in use, in lower case."""
        return frozenset(kind.casefold() for kind in self._columns["type"].unique().to_pylist() if kind)

    def rows(self, start: int, count: int) -> Iterator[Entity]:
        for part in self._table.slice(start, count).to_batches(4096):
            yield from map(Entity.model_validate, part.to_pylist())
