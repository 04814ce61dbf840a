"""The frozen old model, which scores each window once per task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from streamer.learning.tagger import Tagger
from streamer.learning.windows import Window


@dataclass(frozen=True, slots=True)
class Scores:
    """One row for every word of the scored windows, in order."""

    features: NDArray[np.float32]  # (words, hidden)
    logits: NDArray[np.float32]  # (words, old tags), in the order of the teacher's TagSet


class Teacher(Protocol):
    """Arguments and results are plain arrays, so a teacher may live in another process."""

    def score(self, windows: Sequence[Window]) -> Scores: ...


class LocalTeacher:
    """A teacher in this process. All scoring ends before training starts, so it may share the student."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._known = len(tagger.tags)

    def score(self, windows: Sequence[Window]) -> Scores:
        features, logits = self._tagger.read(windows)
        return Scores(features, logits[:, : self._known])
