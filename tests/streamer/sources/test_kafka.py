"""On librdkafka's own mock cluster, which speaks Kafka's protocol on loopback."""

import json

import pytest
from confluent_kafka import Producer

from streamer.errors import InputError
from streamer.readers import ReadOptions
from streamer.sources.kafka import KafkaFeed, read_properties
from tests.support import run, stream, wait_for


class Topic:
    def __init__(self):
        self._producer = Producer({"test.mock.num.brokers": 2, "log_level": 0})
        found = self._producer.list_topics("news", timeout=30)
        self.address = f"kafka://{','.join(f'{each.host}:{each.port}' for each in found.brokers.values())}/news"

    def send(self, values):
        for at, value in enumerate(values):
            self._producer.produce("news", json.dumps(value) if isinstance(value, dict) else value, partition=at % 3)
        assert self._producer.flush(30) == 0


@pytest.fixture
def topic():
    return Topic()


def test_each_partition_resumes_from_its_committed_offset(reader, topic):
    documents = stream(30)
    topic.send(documents[:20])
    reader.start(KafkaFeed(topic.address, {}, ReadOptions(), endless=True), size=8, seconds=3600)
    batches = filter(None, reader.batches)
    seen = reader.commit(next(batches))
    wait_for(reader.backlog)
    next(batches)  # read, but never committed
    reader.batches.close()
    reader.start(KafkaFeed(topic.address, {}, ReadOptions(), endless=True))
    topic.send(documents[20:])
    wait_for(lambda: seen.extend(reader.take()) or len(seen) >= 30)
    assert sorted(seen) == sorted(each["id"] for each in documents)
    assert sorted(reader.positions.values()) == [9, 10, 11]
    assert reader.backlog() == 0
    reader.batches.close()


def test_the_command_reads_a_topic_to_its_end(topic, workspace, tmp_path):
    (tmp_path / "client").write_text("# ours\nclient.id = test\n")
    command = "ingest", topic.address, "--kafka-config", tmp_path / "client", "-w", tmp_path / "ws", "--engine", "local"
    topic.send([*stream(4), b"\xff not json", None])
    run(*command)
    topic.send(stream(6)[4:])
    assert "skipped" not in run(*command).stdout
    assert workspace.status()["documents"] == 6
    assert [(row["file"], row["line"]) for row in workspace.rows("bad-records")] == [("kafka:news/1", 1)]


def test_bad_settings_are_refused(topic, tmp_path):
    with pytest.raises(InputError, match="HOST:PORT/TOPIC"):
        KafkaFeed(topic.address.removesuffix("/news"), {}, ReadOptions(), endless=False)
    with pytest.raises(InputError, match=r"no\.such"):
        KafkaFeed(topic.address, {"no.such": "1"}, ReadOptions(), endless=False)
    (tmp_path / "client").write_text("a=b\nsecret\n")
    with pytest.raises(InputError, match="line 2: write key=value"):
        read_properties(tmp_path / "client")
