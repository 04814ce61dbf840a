"""What `ingest` says when it ends."""

import time
from pathlib import Path

from jobs.terminal import counted, note, typed
from streamer.batches import Batch, BatchReport
from streamer.errors import InputError
from streamer.records import BadRecord

STOPPED = "Stopped. The same command resumes."
_EXAMPLES = 3
# Signs of a tagger that does not suit the text; docs/linking.md states them.
_ENOUGH_WORDS = 150
_FEW_MENTIONS = 0.015  # for each word
_UNSURE = 0.93


class RunSummary:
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
        """For input that could not be looked at beforehand."""
        if self._bad and self.records == self._done.set_aside and not self.stopped:
            first = self._bad[0]
            raise InputError(f"no record of the input is usable: {first.file}, line {first.line}: {first.reason}")

    def show(self) -> None:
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
        for name, value in lines.items():
            print(f"  {name:<10} {value}")
        print(f"Next:\n  streamer export mentions {flag} --output mentions.jsonl")
        print(f"  streamer export entities {flag} --output entities.csv", flush=True)
        if done.set_aside:
            note(f"{counted(done.set_aside, 'record')} set aside:")
            for record in self._bad:
                note(f"  {record.file}, line {record.line}: {record.reason}")
            note(f"To see all that is kept: streamer export bad-records {flag} --output bad-records.jsonl")
        if doubt := tagger_doubt(done):
            print(
                f"{doubt} Choose a token classifier for this domain or language with --tagger NAME_OR_FOLDER,\n"
                f"or teach it your types: streamer learn {flag} --train LABELLED_FILE"
            )


def tagger_doubt(done: BatchReport) -> str | None:
    """Why the tagger seems wrong for the text, if it does."""
    if done.tagged_words < _ENOUGH_WORDS and (done.tagged_mentions or not done.tagged_words):
        return None
    if done.tagged_mentions < _FEW_MENTIONS * done.tagged_words:
        return f"The tagger found only {counted(done.tagged_mentions, 'mention')} in {done.tagged_words:,} words."
    if done.tagger_score < _UNSURE * done.tagged_mentions:
        return "The tagger was unsure of what it found, so its types may not suit this text."
    return None
