"""A Kafka topic whose messages are JSON documents. The workspace keeps the offsets, so no consumer group does."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from streamer.batches import Position
from streamer.errors import InputError, StreamerError
from streamer.readers import ReadOptions, parse_document
from streamer.sources.live import Arrival, Arrivals

try:
    from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
except ImportError:
    raise InputError("reading Kafka needs the package confluent-kafka, which the extra [kafka] installs") from None

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 15
_LOOK_SECONDS = 30  # between looks for added partitions
_DEFAULTS = {"group.id": "streamer", "enable.metrics.push": False, "queued.max.messages.kbytes": 16_384}
_FIXED = {"enable.auto.commit": False, "enable.partition.eof": True, "auto.offset.reset": "earliest"}


def read_properties(path: Path) -> dict[str, str]:
    """A client's settings, as lines of key=value."""
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    properties = {}
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            key, equals, value = line.partition("=")
            if not equals:
                raise InputError(f"{path}, line {number}: write key=value")
            properties[key.strip()] = value.strip()
    return properties


class KafkaFeed:
    """It reads every partition of kafka://BROKERS/TOPIC: for ever if `endless`, or else up to its end."""

    def __init__(self, address: str, properties: Mapping[str, str], options: ReadOptions, *, endless: bool) -> None:
        self._brokers, _, self._topic = address.removeprefix("kafka://").partition("/")
        if not (self._brokers and self._topic):
            raise InputError(f"{address} has to be written kafka://HOST:PORT/TOPIC")
        self._properties = properties
        self._options = options
        self._endless = endless
        self._next: dict[int, int] = {}  # by partition: the offset to come
        self._consumer: Any = None
        with closing(self._connect()) as consumer:
            try:
                found = consumer.list_topics(self._topic, timeout=_CONNECT_SECONDS)
            except KafkaException as error:
                raise StreamerError(f"cannot reach Kafka at {self._brokers}: {error.args[0].str()}") from None
        if fault := found.topics[self._topic].error:
            raise InputError(f"the Kafka topic {self._topic!r} cannot be read: {fault.str()}")
        self._partitions = set(found.topics[self._topic].partitions)
        self._prefix = f"kafka:{found.cluster_id}:{self._topic}:"

    def backlog(self) -> int:
        """By the ends that the brokers last reported."""
        behind = 0
        with suppress(RuntimeError, KafkaException):  # it may be closing
            for partition, offset in dict(self._next).items():
                _, end = self._consumer.get_watermark_offsets(TopicPartition(self._topic, partition), cached=True)
                behind += max(0, end - max(0, offset))
        return behind

    def arrivals(self, positions: Mapping[str, Any]) -> Arrivals:
        with closing(self._connect()) as self._consumer:
            self._assign(self._partitions, positions)
            unfinished, looked = set(self._partitions), time.monotonic()
            while self._endless or unfinished:
                if self._endless and time.monotonic() > looked + _LOOK_SECONDS:
                    with suppress(KafkaException):
                        found = self._consumer.list_topics(self._topic, timeout=1).topics[self._topic]
                        self._assign(found.partitions.keys() - self._next.keys(), positions)
                    looked = time.monotonic()
                if (message := self._consumer.poll(0)) is None:
                    yield None
                elif (fault := message.error()) is None:
                    yield self._arrival(message)
                elif fault.code() == KafkaError._PARTITION_EOF:
                    self._next[message.partition()] = message.offset()  # past any marks of transactions
                    unfinished.discard(message.partition())
                elif fault.fatal() or not self._endless:
                    raise StreamerError(f"Kafka at {self._brokers}: {fault.str()}")
                else:
                    logger.warning("Kafka at %s: %s", self._brokers, fault.str())

    def _arrival(self, message: Any) -> Arrival:
        partition, offset, (_, sent) = message.partition(), message.offset(), message.timestamp()
        if offset < self._next.get(partition, 0):
            logger.warning("Kafka: partition %d of %s begins anew, at offset %d.", partition, self._topic, offset)
        self._next[partition] = offset + 1
        where, value = f"kafka:{self._topic}/{partition}", message.value()
        record = None if value is None else parse_document(value, where, offset, self._options)
        arrived = min(time.time(), sent / 1000) if sent > 0 else time.time()
        return Arrival(record, Position(f"{self._prefix}{partition}", offset + 1), arrived)

    def _assign(self, partitions: set[int], positions: Mapping[str, Any]) -> None:
        starts = {each: positions.get(f"{self._prefix}{each}", OFFSET_BEGINNING) for each in partitions}
        if starts:
            self._consumer.incremental_assign([TopicPartition(self._topic, *each) for each in starts.items()])
            self._next |= starts

    def _connect(self) -> Any:
        try:
            return Consumer({**_DEFAULTS, **self._properties, **_FIXED, "bootstrap.servers": self._brokers})
        except KafkaException as error:
            raise InputError(f"bad Kafka settings: {error.args[0].str()}") from None
