"""`streamer status`."""

import json

from jobs.commands.options import JsonOption, WorkspaceOption
from jobs.tables import table
from jobs.terminal import counted


def status(workspace: WorkspaceOption, as_json: JsonOption = False) -> None:
    """Show what a workspace holds. It works during ingestion."""
    from streamer.answers.kb_lookup import KbLookup
    from streamer.store.folder import Folder
    from streamer.store.status import read_status

    folder = Folder(workspace)
    found = read_status(folder)
    if as_json:
        print(json.dumps(found))
        return
    with folder.connect() as database:
        listed = KbLookup(folder, database).count()
    settings = found["settings"]
    lines = {
        "background KB": counted(listed, "entity", "entities"),
        "documents": f"{found['documents']:,} in {counted(found['batches'], 'batch', 'batches')}",
        "mentions": f"{found['mentions']:,} ({found['linked_kb']:,} in the KB, {found['linked_new']:,} new)",
        "new entities": f"{found['new_entities']:,}, of which {found['provisional']:,} provisional",
        "set aside": f"{found['set_aside']:,}",
        "queued": f"{found['queued']:,}" + (" posted, for `streamer ingest` to take" if found["queued"] else ""),
        "pending": _pending(found["pending"], found["erasing"]),
        "last change": f"{found['seq']}",
        "last batch": found["last_batch_time"] or "none yet",
        "ingestion": "running" if found["ingesting"] else "not running",
        "linker": f"version {found['linker_version']}, preset {settings['preset']}, encoder {settings['encoder']}",
        "tagger": f"version {found['tagger_version']}",
    }
    print(table([], lines.items(), "ll"))


def _pending(commands: int, erasing: bool) -> str:
    parts = [f"{counted(commands, 'command')}, which `streamer pending` lists"] * bool(commands)
    return "; ".join(parts + ["clearing forgotten text from the files"] * erasing) or "nothing"
