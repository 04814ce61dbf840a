"""The workspace's folder: what lies where, making it, and its format version."""

import errno
import logging
import shutil
import sqlite3
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from streamer.cache import sync
from streamer.errors import InputError, StreamerError
from streamer.settings import Settings
from streamer.store.database import Database
from streamer.store.versions import add_version

logger = logging.getLogger(__name__)

FORMAT = 1
BACKUP_MANIFEST = "backup.json"
_JOB_FOLDER = "/runtime_resources/working_dir_files/"  # where Ray unpacks a job's --working-dir


def is_disk_full(error: BaseException) -> bool:
    """SQLite reports a quota, a limit on a file's size, and some writes to a full disk as I/O errors."""
    if isinstance(error, sqlite3.OperationalError):
        return "disk is full" in str(error) or "disk I/O error" in str(error)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_lasting(path: Path) -> None:
    if _JOB_FOLDER in path.resolve().as_posix():
        raise InputError(
            f"{path} lies in the job's temporary copy of its --working-dir, which Ray deletes; "
            "give an absolute path on a disk that lasts"
        )


def initialise(database: Database, settings: Settings) -> None:
    """Give an empty database its tables, settings and first model versions."""
    schema = files("streamer.store").joinpath("schema.sql").read_text()
    database.connection.executescript(f"BEGIN; {schema} PRAGMA user_version={FORMAT}; COMMIT;")
    database.put("settings", settings.model_dump())
    add_version(database, "tagger", {"model": settings.tagger})
    add_version(database, "linker", {"linker": None, "settings": settings.linking()})


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "streamer.db"

    @property
    def inbox(self) -> Path:
        return self.path / "inbox.db"

    @property
    def kb(self) -> Path:
        """The background KB as it was first given. Later changes are rows of the database."""
        return self.path / "kb.arrow"

    @property
    def checkpoints(self) -> Path:
        """Of a `learn` that has not finished."""
        return self.path / ".learning"

    def tagger(self, version: int) -> Path:
        return self.path / "taggers" / str(version)

    def lock(self, name: str) -> FileLock:
        """Held by one process at a time, and let go by the system when that process dies."""
        return FileLock(self.path / f"{name}.lock", thread_local=False)

    def exists(self) -> bool:
        return self.database.is_file()

    def connect(self, *, write: bool = False) -> Database:
        if not self.exists():
            maker = (
                "`streamer restore`"
                if (self.path / BACKUP_MANIFEST).exists()
                else "`streamer ingest` or `streamer fit`"
            )
            raise InputError(f"{self.path} is not a workspace; {maker} makes one")
        try:
            database = Database.connect(self.database, write=write)
            found = database.value("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            raise StreamerError(f"{self.database} cannot be opened: {error}") from None
        if found != FORMAT:
            database.close()
            advice = "upgrade Streamer to open it" if found > FORMAT else "it was not made by Streamer"
            raise StreamerError(f"{self.path} has format {found}, and this version reads format {FORMAT}: {advice}")
        return database

    def create(self, settings: Settings, kb_table: Path, kb_digest: str, encoder: str) -> None:
        """The database appears whole or not at all. `encoder` is that model's fingerprint."""
        check_lasting(self.path)
        taken = [path.name for path in (self.kb, self.inbox, self.checkpoints, self.tagger(0).parent) if path.exists()]
        if taken and not (self.path / "create.lock").exists():
            raise InputError(f"{self.path} holds {taken[0]}, which a workspace would overwrite; name another folder")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"the workspace {self.path} cannot be made: {error.strerror}") from None
        if any(self.path.iterdir()) and not (self.path / "create.lock").exists():
            logger.warning(
                "%s is not empty: the workspace's .db, .arrow and .lock files go among the others.", self.path
            )
        with self.lock("create"):
            if self.exists():
                return
            shutil.copyfile(kb_table, self.kb)
            sync(self.kb)
            for leftover in self.path.glob("draft.db*"):
                leftover.unlink()
            draft = self.path / "draft.db"
            with Database.connect(draft, write=True) as database:
                initialise(database, settings)
                database.put("encoder", encoder)
                database.put("snapshot_kb", kb_digest)
                database.put("kb", kb_digest)
            draft.rename(self.database)
            sync(self.path)
