import gzip
import io
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamer.readers import InputFile, limits, read_documents, text


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD", 10_000)
    monkeypatch.setattr(limits, "MAX_TEXT", 5_000)
    monkeypatch.setattr(limits, "MAX_MENTIONS", 3)
    monkeypatch.setattr(text, "_PIECE", 4_096)


@pytest.mark.parametrize(
    "layout",
    [
        '{"id": "big", "text": "X"}\n{"text": "next"}\n',
        '[{"id": "big", "text": "X"}, {"text": "next"}]',
        "id,text\nbig,X\nsmall,next\n",
        "big|t|X\n\nsmall|t|next\n",
    ],
)
def test_a_huge_record_is_refused_in_bounded_memory(write, small_limits, layout):
    size = 12_000_000
    file = InputFile(write(layout.replace("X", "a" * size), "big.csv"), "big.csv")
    tracemalloc.start()
    try:
        bad, good = read_documents(file)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "more than 10,000 characters" in bad.reason
    assert (bad.doc_id, good.text) == ("big", "next")
    assert peak < size / 4


def test_a_sentence_without_end_is_refused(read, small_limits):
    bad, good = read("a O\n" * 5_000 + "\nnext O\n")
    assert "more than 10,000 characters" in bad.reason
    assert good.text == "next"


def test_the_text_limit_is_exact(read, small_limits):
    assert len(read("a" * 5_000)[0].text) == 5_000
    assert "more than 5,000 characters" in read("a" * 5_001)[0].reason


def test_too_many_mentions_are_refused(read, small_limits):
    mentions = [{"start": 0, "end": end} for end in range(1, 5)]
    assert "more than 3 mentions" in read(json.dumps({"text": "Oslo", "mentions": mentions}))[0].reason


def test_an_outsize_mention_or_id_is_refused(read):
    long = "a" * 10_001
    records = [{"text": long, "mentions": [[0, len(long)]]}, {"id": long, "text": ""}]
    mention, identifier = read(json.dumps(records))
    assert "mention has more than 10,000" in mention.reason
    assert "id has more than 2,000" in identifier.reason


def test_a_gzip_bomb_is_stopped_early(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_UNPACK", 2**20)
    good, bad = read(gzip.compress(b'{"text": "a"}\n' + b" " * 20_000_000))
    assert good.text == "a"
    assert "more than 500 times its size" in bad.reason


def test_a_parquet_bomb_is_not_unpacked(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_UNPACK", 2**20)
    pq.write_table(pa.table({"text": ["a" * 4_000_000]}), stream := io.BytesIO(), compression="zstd")
    [bad] = read(stream.getvalue())
    assert "more than 500 times its size" in bad.reason
