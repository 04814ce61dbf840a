"""The job's Prometheus metrics. Every label has a fixed set of values."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from streamer.batches import BatchReport

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        shared: dict[str, Any] = {"namespace": "streamer", "registry": self.registry}
        self._documents = Counter("documents", "Records read, by what became of them.", ["outcome"], **shared)
        self._mentions = Counter("mentions", "Mentions stored, by first decision.", ["decision"], **shared)
        self._entities = Counter("new_entities", "Entities added to the NEW-KB.", **shared)
        self._batch = Gauge("last_batch", "The number of the last committed batch.", **shared)
        self._stages = Histogram("stage_seconds", "A batch's time in a stage.", ["stage"], buckets=_SECONDS, **shared)
        self.observe(BatchReport())  # so that every series exists from the start

    def observe(self, report: BatchReport) -> None:
        for outcome, count in (
            ("stored", report.documents),
            ("skipped", report.skipped),
            ("set_aside", report.set_aside),
        ):
            self._documents.labels(outcome).inc(count)
        decisions = {
            "kb": report.linked_kb,
            "new": report.linked_new,
            "nil": report.nil,
            "none": report.no_entity,
        }
        for decision, count in decisions.items():
            self._mentions.labels(decision).inc(count)
        self._entities.inc(report.new_entities)
        if report.batch:
            self._batch.set(report.batch)
        for stage, seconds in report.seconds.items():
            self._stages.labels(stage).observe(seconds)
