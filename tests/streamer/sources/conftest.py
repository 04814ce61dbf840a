import pytest

from streamer.sources.live import LiveSource


class Reader:
    """Reads a feed as the batch loop would, and keeps the positions as a workspace would."""

    def __init__(self):
        self.positions = {}

    def start(self, *feeds, size=100, seconds=0):
        self.backlog = feeds[0].backlog
        self.batches = LiveSource(feeds, seconds, detect=False).batches(dict(self.positions), size)
        return self

    def commit(self, batch):
        self.positions |= {each.source: each.value for each in batch.positions}
        self.positions = {source: value for source, value in self.positions.items() if value is not None}
        return [each.id for each in batch.documents] + [f"bad:{each.line}" for each in batch.bad_records]

    def take(self):
        """What there is now: up to the end, or to the third pause in a row."""
        found, pauses = [], 0
        for batch in self.batches:
            found += self.commit(batch) if batch else []
            if (pauses := 0 if batch else pauses + 1) == 3:
                break
        return found


@pytest.fixture
def reader():
    return Reader()
