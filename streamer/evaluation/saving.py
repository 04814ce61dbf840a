"""Writes a built benchmark as a folder, which appears whole or not at all."""

import gzip
import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from streamer.errors import InputError
from streamer.evaluation.building import Benchmark, Recipe
from streamer.records import Document, Entity


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; name a new one")


def save(benchmark: Benchmark, recipe: Recipe, folder: Path) -> None:
    """The same benchmark gives the same bytes."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.{os.getpid()}.draft")
    try:
        draft.mkdir(parents=True)
        _write(benchmark.kb, draft / "kb.jsonl.gz")
        for name, documents in benchmark.splits.items():
            _write(documents, draft / f"{name}.jsonl.gz")
        described = {"recipe": asdict(recipe), **benchmark.statistics(), "hidden": benchmark.hidden}
        (draft / "benchmark.json").write_text(json.dumps(described, indent=1) + "\n")
        draft.replace(folder)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(records: Iterable[Document | Entity], path: Path) -> None:
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as file:
        for record in records:
            fields = record.model_dump(exclude_defaults=True)
            extra = fields.pop("extra", {})
            file.write(
                json.dumps(fields | {name: extra[name] for name in extra if name not in fields}).encode() + b"\n"
            )
