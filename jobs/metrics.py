"""The job's Prometheus metrics. Every label has a bounded set of values."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from jobs.health import Health
from streamer.batches import BatchReport
from streamer.errors import StreamerError
from streamer.pipeline.engine import EngineStats
from streamer.store.folder import Folder
from streamer.store.status import count_new_entities
from streamer.store.versions import Setup

_STAGE_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)
_DELAY_SECONDS = (0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200)
_ACTORS = ("encoder", "newkb")
_EXPECTED = ("kb", "nil", "new")
_MOST_TASKS = 16
_TROUBLES = {
    "disk_full": "1 while a disk is too full for ingestion, or for posted documents.",
    "source_unreachable": "1 while no broker serves a partition of a Kafka topic.",
    "stalled": "1 while no step of the job has ended for stage_timeout seconds.",
}

# Each counter with its help, and the field of a batch's report that it adds up, or its label and the field by value.
_PLAIN = {
    "new_entities": ("Entities added to the NEW-KB.", "new_entities"),
    "expected_right_mentions": ("The sum of the first decisions' confidence.", "confidence"),
    "provisional_links": ("Mentions linked to an entity that was still provisional.", "linked_provisional"),
    "suspected_duplicates": ("Entities added although a known one came close.", "suspected_duplicates"),
    "repairs": ("Folds, merges and splits that repair made after a batch.", "repairs"),
    "repaired_mentions": ("Mentions that those repairs moved.", "moved"),
    "inherited_errors": ("Wrong decisions on gold mentions that follow from an earlier error.", "inherited"),
}
_LABELLED = {
    "documents": (
        "Records read, by what became of them.",
        "outcome",
        {"stored": "documents", "skipped": "skipped", "set_aside": "set_aside"},
    ),
    "mentions": (
        "Mentions stored, by first decision.",
        "decision",
        {"kb": "linked_kb", "new": "linked_new", "nil": "nil", "none": "no_entity"},
    ),
    "gold_mentions": (
        "Mentions with a gold id, by the right decision.",
        "expected",
        {kind: f"gold_{kind}" for kind in _EXPECTED},
    ),
    "gold_right_mentions": (
        "Of those, the ones decided so.",
        "expected",
        {kind: f"right_{kind}" for kind in _EXPECTED},
    ),
}


@dataclass(eq=False)
class Readings:
    """Collects the gauges that are read at each scrape, so that they stay true while the pipeline is stuck."""

    health: Health
    folder: Folder | None = None
    backlog: Callable[[], int] = int
    stats: Callable[[], EngineStats] = lambda: EngineStats(0)

    def collect(self) -> Iterator[Metric]:
        stats = self.stats()
        yield GaugeMetricFamily("streamer_encoders", "Encoders at work or ready for it.", stats.encoders)
        for name, holds in self.health.troubles().items():
            yield GaugeMetricFamily(f"streamer_{name}", _TROUBLES[name], holds)
        lost = self.health.sources.lost_messages
        yield CounterMetricFamily("streamer_lost_messages", "Messages that their source removed unread.", lost)
        restarts = CounterMetricFamily("streamer_actor_restarts", "Actors that died, by kind.", labels=["actor"])
        hung = CounterMetricFamily("streamer_hung_actors", "Of those, the ones ended for hanging.", labels=["actor"])
        for kind in _ACTORS:
            restarts.add_metric([kind], stats.restarts.get(kind, 0))
            hung.add_metric([kind], stats.hung.get(kind, 0))
        yield from (restarts, hung)
        with suppress(StreamerError, sqlite3.Error, OSError):  # the other metrics then matter all the more
            yield GaugeMetricFamily("streamer_backlog_records", "Records not yet committed.", self.backlog())
            yield from _of_workspace(self.folder) if self.folder else ()


class Metrics:
    """The registry of one job, with the counters that committed batches add to."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.health = Health()
        self.readings = Readings(self.health)
        self.registry.register(self.readings)
        shared: dict[str, Any] = {"namespace": "streamer", "registry": self.registry}
        self._counters = {field: Counter(name, text, **shared) for name, (text, field) in _PLAIN.items()}
        for name, (text, label, fields) in _LABELLED.items():
            counter = Counter(name, text, [label], **shared)
            self._counters |= {field: counter.labels(value) for value, field in fields.items()}
        self._batch = Gauge("last_batch", "The number of the last committed batch.", **shared)
        self._accuracy = Gauge("batch_accuracy_ratio", "The accuracies of the last batch.", ["measure"], **shared)
        self._stages = Histogram(
            "stage_seconds", "A batch's time in a stage.", ["stage"], buckets=_STAGE_SECONDS, **shared
        )
        self._delay = Histogram(
            "commit_delay_seconds", "From a record's arrival to its commit.", buckets=_DELAY_SECONDS, **shared
        )
        self._done = Gauge("task_done", "Finished units of a long task, such as training.", ["task"], **shared)
        self._size = Gauge("task_size", "All the units of that task, where that is known.", ["task"], **shared)
        self._tasks: set[str] = set()

    def observe(self, report: BatchReport, arrived: Iterable[float] = ()) -> None:
        """Count a committed batch, whose records arrived at these times."""
        self.health.note_commit()
        for field, counter in self._counters.items():
            counter.inc(getattr(report, field))
        for stage, seconds in report.seconds.items():
            self._stages.labels(stage).observe(seconds)
        now = time.time()
        for moment in arrived:
            self._delay.observe(max(0, now - moment))
        if report.batch:
            self._batch.set(report.batch)
            for measure, (right, of) in _accuracies(report).items():
                self._accuracy.labels(measure).set(right / of if of else float("nan"))

    def progress(self, task: str, done: int, total: int | None) -> None:
        """Record a long task's progress. Numbers in its name, such as an epoch's, are left out of the label."""
        self.health.note_progress()
        label = "_".join(re.findall("[a-z]+", task.lower()))
        if len(self._tasks) < _MOST_TASKS:
            self._tasks.add(label)
        label = label if label in self._tasks else "other"
        self._done.labels(label).set(done)
        self._size.labels(label).set(float("nan") if total is None else total)


def _accuracies(report: BatchReport) -> dict[str, tuple[float, int]]:
    gold = {kind: (getattr(report, f"right_{kind}"), getattr(report, f"gold_{kind}")) for kind in _EXPECTED}
    overall = sum(right for right, _ in gold.values()), sum(of for _, of in gold.values())
    return {**gold, "overall": overall, "estimated": (report.confidence, report.mentions)}


def _of_workspace(folder: Folder) -> Iterator[Metric]:
    with folder.connect() as database:
        setup = Setup.read(database)
        counts = count_new_entities(database)
    size = GaugeMetricFamily("streamer_newkb_entities", "The NEW-KB's entities, by status.", labels=["status"])
    for status in ("provisional", "confirmed"):
        size.add_metric([status], counts.get(status, 0))
    versions = GaugeMetricFamily("streamer_model_version", "The version in use.", labels=["model"])
    versions.add_metric(["linker"], setup.linker)
    versions.add_metric(["tagger"], setup.tagger)
    yield from (size, versions)
