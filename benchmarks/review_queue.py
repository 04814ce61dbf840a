"""How many errors do answers to the review queue remove? The answers come from gold labels.

    python -m benchmarks.review_queue WORKSPACE [--answers 100] [--seeds 5]

WORKSPACE has ingested documents whose mentions carry gold ids. Every run works on a copy of it.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import mean

from streamer.commands.corrections import Correct
from streamer.curation.corrections import LARGEST, Correction
from streamer.curation.queue import Doubt, Queue
from streamer.curation.views import Views
from streamer.records import NEW_PREFIX
from streamer.scoring.strict import strictly_right
from streamer.store.folder import Folder
from streamer.store.inbox import Inbox
from streamer.writer import Writer


class Oracle:
    """Says yes or no, by the commonest gold id on each side. It uses none of the page's other answers."""

    def __init__(self, writer: Writer) -> None:
        self.db = writer.desk.db
        self.overlay = writer.desk.newkb.overlay
        self._kb = set(
            filter(self.overlay.find, self.db.column("SELECT DISTINCT gold FROM mentions WHERE gold NOT NULL"))
        )

    def queue(self) -> Queue:
        return Queue(Views(self.db, self.overlay))

    def errors(self) -> int:
        gold, predicted = zip(*self.db.rows("SELECT gold, entity FROM mentions WHERE gold NOT NULL"), strict=True)
        return strictly_right(gold, predicted, self._kb).count(False)

    def answer(self, doubt: Doubt) -> Correction | None:
        """None where neither answer is true: the mentions name a background entity that was not offered."""
        question = self.queue().question(doubt)
        if doubt.kind == "entity":
            return None if self._gold(doubt.entity) in self._kb else question.yes
        if doubt.rival:
            same = self._gold(doubt.entity) == self._identity(doubt.rival)
        else:
            same = self._gold(doubt.entity, "key = ?", doubt.key) == self._identity(doubt.entity, doubt.key)
        return question.yes if same else question.no

    def _identity(self, entity_id: str, without: str = "") -> str | None:
        return self._gold(entity_id, "key != ?", without) if entity_id.startswith(NEW_PREFIX) else entity_id

    def _gold(self, entity_id: str, condition: str = "1", *parameters: str) -> str | None:
        gold = self.db.column(f"SELECT gold FROM mentions WHERE entity = ? AND {condition}", entity_id, *parameters)
        return Counter(gold).most_common(1)[0][0] if gold else None


def review(workspace: Path, answers: int, seed: int | None) -> tuple[int, int]:
    """The errors before and after. With a seed, each question is drawn at random from all that are open."""
    draw, asked = random.Random(seed), set[str]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(shutil.copytree(workspace, Path(scratch, "copy")))
        with Writer.open(folder, wait=0) as writer, closing(Inbox.open(folder)) as inbox:
            oracle = Oracle(writer)
            before = oracle.errors()
            for _ in range(answers):
                doubts = oracle.queue().doubts(asked) if seed is None else oracle.queue().doubts(asked, LARGEST // 2)
                if not doubts:
                    break
                doubt = doubts[0] if seed is None else draw.choice(doubts)
                if correction := oracle.answer(doubt):
                    inbox.send(Correct.kind, Correct(correction=correction).model_dump_json(), "oracle")
                    writer.apply_inbox()
                else:
                    asked.add(doubt.id)
            return before, oracle.errors()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=5, help="runs in random order")
    options = parser.parse_args()
    before, after = review(options.workspace, options.answers, None)
    at_random = [before - review(options.workspace, options.answers, seed)[1] for seed in range(options.seeds)]
    result = {"errors": before, "removed": before - after, "percent": round(100 * (before - after) / max(1, before), 1)}
    print(json.dumps(result | {"at_random": at_random, "mean_at_random": mean(at_random) if at_random else None}))


if __name__ == "__main__":
    main()
