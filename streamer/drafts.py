"""Output that appears whole or not at all."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from streamer.cache import sync
from streamer.errors import InputError, StreamerError

_BAD_PLACE = (errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EROFS)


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
    except OSError as error:
        failed = Path(error.filename or draft)
        if not (failed.is_relative_to(draft) or draft.is_relative_to(failed)):
            raise  # of something that the block reads
        kind = InputError if error.errno in _BAD_PLACE else StreamerError
        raise kind(f"{path} cannot be written: {error.strerror or error}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
