"""The summary that `ingest` prints when it ends."""

import time
from pathlib import Path
from textwrap import indent

from jobs.hints import tagger_hint
from jobs.tables import table
from jobs.terminal import counted, note, typed
from streamer.batches import Batch, BatchReport
from streamer.errors import InputError
from streamer.records import BadRecord
from streamer.store.versions import Setup

STOPPED = "Stopped. The same command resumes."
_EXAMPLES = 3


class RunSummary:
    """Adds up the batches of one run."""

    def __init__(self, workspace: Path) -> None:
        here = Path.cwd()
        self._workspace = workspace.relative_to(here) if workspace.is_relative_to(here) else workspace
        self._done = BatchReport()
        self._bad: list[BadRecord] = []
        self._started = self._ended = time.monotonic()
        self.stopped = False

    @property
    def records(self) -> int:
        return self._done.documents + self._done.skipped + self._done.set_aside

    def start(self) -> None:
        self._started = self._ended = time.monotonic()

    def add(self, batch: Batch, report: BatchReport) -> None:
        self._done += report
        self._bad = [*self._bad, *batch.bad_records][:_EXAMPLES]
        self._ended = time.monotonic()

    def check_usable(self) -> None:
        """Raise InputError if every record was set aside. Input such as a pipe cannot be checked before it is read."""
        if self._bad and self.records == self._done.set_aside and not self.stopped:
            first = self._bad[0]
            raise InputError(f"no record of the input is usable: {first.file}, line {first.line}: {first.reason}")

    def show(self, setup: Setup) -> None:
        done, flag, seconds = self._done, typed(self._workspace), self._ended - self._started
        asides = [f"{done.replaced:,} replaced an earlier version"] if done.replaced else []
        asides += [f"{done.skipped:,} more skipped: already read, or forgotten"] if done.skipped else []
        lines = {
            "documents": f"{done.documents:,}" + (f" ({'; '.join(asides)})" if asides else ""),
            "mentions": f"{done.mentions:,}" + (f" ({done.no_entity:,} of no entity)" if done.no_entity else ""),
            "linked": f"{done.linked_kb:,} to the background KB, {done.linked_new:,} to entities met earlier",
            "new": f"{counted(done.nil, 'mention')} of {counted(done.new_entities, 'new entity', 'new entities')}",
            "set aside": f"{done.set_aside:,}",
            "rate": f"{done.documents / seconds if seconds else 0:,.1f} documents a second, for {seconds:,.1f} s",
        }
        print(STOPPED if self.stopped else "Done.")
        print(indent(table([], lines.items(), "ll"), "  "))
        print(f"Next:\n  streamer serve {flag}   # shows the results in a browser")
        print(f"  streamer export hits {flag} --output hits.xlsx")
        print(f"  streamer export mentions {flag} --output mentions.jsonl", flush=True)
        if done.set_aside:
            note(f"{counted(done.set_aside, 'record')} set aside:")
            for record in self._bad:
                note(f"  {record.file}, line {record.line}: {record.reason}")
            note(f"To see all that is kept: streamer export bad-records {flag} --output bad-records.jsonl")
        if hint := tagger_hint(done, setup, flag):
            print(hint)
