import os

import pytest

from streamer.readers import ReadOptions
from streamer.sources.piped import PipedFeed
from tests.support import run, stream, write_lines


def lines(ids):
    return "".join(f'{{"id": "{each}", "text": "Oslo"}}\n' for each in ids).encode()


def pipe(reader, tmp_path, ids):
    (tmp_path / "sent").write_bytes(lines(ids))
    with (tmp_path / "sent").open() as file:
        return "".join(reader.start(PipedFeed(file.fileno(), ReadOptions())).take())


@pytest.mark.parametrize(
    ("again", "read"), [("abcde", "de"), ("abc", ""), ("xy", "xy"), ("axcd", "axcd"), ("ab", "ab")]
)
def test_only_a_true_replay_is_passed_over(reader, tmp_path, again, read):
    assert pipe(reader, tmp_path, "abc") == "abc"
    assert pipe(reader, tmp_path, again) == read


def test_a_trickle_does_not_wait_for_the_end(reader):
    reading, writing = os.pipe()
    os.write(writing, lines("a") + b'{"id": "b", ')
    assert reader.start(PipedFeed(reading, ReadOptions())).take() == ["a"]
    os.write(writing, b'"text": "Lima"}')
    os.close(writing)
    assert reader.take() == ["b"]
    os.close(reading)


def test_the_command_reads_standard_input(workspace, tmp_path):
    command = "ingest", "-", "--workspace", tmp_path / "ws", "--engine", "local"
    assert "line 1" in run(*command, input="no json\n", status=2).stderr
    run(*command, input=write_lines(tmp_path / "in.jsonl", stream(3)).read_text())
    assert workspace.status()["documents"] == 3
