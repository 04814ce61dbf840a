"""The long made-up streams, which stand beside the corpora in training: records are unlike prose."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from random import Random

from benchmarks.contrasts.citations import citations
from benchmarks.contrasts.listings import listings
from benchmarks.contrasts.scenes import World
from benchmarks.streams import Stream
from streamer.records import Document

# Each with the size of its train and its dev.
MADE_UP = {"listings": (listings, 260, 60), "citations": (citations, 40, 12)}


class MadeUpStream(Stream):
    """A stream of `MADE_UP`. It has a train and a dev, which share one KB."""

    @cached_property
    def _worlds(self) -> dict[str, World]:
        make, *sizes = MADE_UP[self.name]
        return {split: make(size, Random(split), split) for split, size in zip(("train", "dev"), sizes, strict=True)}

    def _kb_file(self) -> Path:
        path = Path(self._scratch.name, "kb.jsonl")
        entities = (entity for world in self._worlds.values() for entity in world.entities)
        path.write_text("".join(f"{entity.model_dump_json(exclude_defaults=True)}\n" for entity in entities), "utf-8")
        return path

    def _documents(self, split: str) -> Sequence[Document]:
        return self._worlds[split].documents
