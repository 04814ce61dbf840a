"""The labelled streams that the linking benchmarks run on, each encoded once.

STREAMER_DATA names a folder with streams/<name>/{kb,train,dev,test}.jsonl.gz.
"""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from streamer.fitting.labelled import Labelled, label
from streamer.linking.analyser import Analyser
from streamer.linking.overlay import Overlay
from streamer.progress import silent
from streamer.readers import ReadOptions, read_linked
from streamer.records import Document
from streamer.settings import Settings
from streamer.workspace.create import open_workspace
from streamer.workspace.loader import Loader

STREAMS = ("pubmed", "wiki", "news", "authors", "products", "bc5cdr-medic")


def stream_folder(name: str) -> Path:
    if "STREAMER_DATA" not in os.environ:
        raise SystemExit("set STREAMER_DATA to the folder that holds streams/")
    return Path(os.environ["STREAMER_DATA"], "streams", name)


@dataclass
class Stream:
    """One labelled stream with its KB, in a scratch workspace."""

    name: str  # empty for no documents and no KB
    kb: Path | None = None  # in place of its own
    runtime: str = "auto"
    _scratch: tempfile.TemporaryDirectory[str] = field(default_factory=tempfile.TemporaryDirectory)
    _splits: dict[tuple[object, ...], list[Labelled]] = field(default_factory=dict)

    @cached_property
    def loader(self) -> Loader:
        folder, _ = open_workspace(
            Path(self._scratch.name, "ws"), self._kb_file(), {"runtime": self.runtime}, ReadOptions()
        )
        return Loader(folder, folder.connect())

    def overlay(self, settings: Settings) -> Overlay:
        return Overlay(self.loader.snapshot_for(settings), settings)

    def split(self, name: str, settings: Settings) -> list[Labelled]:
        key = (
            name,
            settings.coreference,
            settings.window,
            settings.descriptions,
            settings.retrieval,
            settings.candidates,
            settings.kb_encoding,
        )
        if key not in self._splits:
            analyser = Analyser(settings, self.loader.embedder, self.loader.snapshot_for(settings))
            self._splits[key] = label(self._documents(name), analyser, self.overlay(settings), silent, name)
        return self._splits[key]

    def _kb_file(self) -> Path | None:
        return self.kb or (stream_folder(self.name) / "kb.jsonl.gz" if self.name else None)

    def _documents(self, split: str) -> Sequence[Document]:
        return read_linked(stream_folder(self.name) / f"{split}.jsonl.gz", ReadOptions())
