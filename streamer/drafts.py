"""Output that appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from streamer.cache import sync
from streamer.errors import InputError


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Where to make a file or a folder, which takes the place of `path` if the block ends well."""
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        for each in (*draft.glob("**/*"), draft):
            sync(each)
        draft.replace(path)
    except (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError) as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
