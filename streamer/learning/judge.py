"""Judges mentions of the old types without labels, by the old tagger's probabilities."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import softmax

from streamer.learning.rarity import estimate_rarity
from streamer.learning.tagger import TrainableTagger
from streamer.learning.tags import CorpusSpan
from streamer.learning.windows import tag_words
from streamer.progress import Progress
from streamer.records import Document

# By how many times a tagger overstates the odds of a type that it did not learn from its user's labels.
_OVERCONFIDENCE = 20


class Judge:
    """The old tagger's reading of the `scored` documents, and of some `labelled` ones that show the `taught` types.

    A span's document is its index in `scored`.
    """

    def __init__(
        self,
        tagger: TrainableTagger,
        scored: Sequence[Document],
        labelled: Sequence[Document],
        taught: Collection[str],
        progress: Progress,
    ) -> None:
        documents, self._tags, self._taught = [*scored, *labelled], tagger.tags, taught
        texts = [document.text for document in documents]
        windows = tagger.cutter().cut(texts)
        features, logits = tagger.read(windows, progress, "scoring the old tagger")
        words = np.vstack([np.empty((0, 3), np.int64), *(window.words for window in windows)])
        self._probabilities, self._document_of = softmax(logits, axis=1), words[:, 0]
        self._first = {(document, start): row for row, (document, start, _) in enumerate(words.tolist())}
        self._last = {(document, end): row for row, (document, _, end) in enumerate(words.tolist())}
        spans = self._tags.decode(texts, words, logits)
        self._spans = [span for span in spans if span.document < len(scored)]
        self._unlabelled = {index for index, document in enumerate(scored) if document.mentions is None}

        # How many mentions of each old type, in the unlabelled documents, are really of a taught type.
        self._mistakes: dict[str, int] = {}
        if taught and self._unlabelled and windows:
            gold = tag_words(windows, documents, self._tags.extended(taught), taught)
            hidden = estimate_rarity(features, gold, self._document_of).hidden
            overruled = Counter(span.type for span in spans if is_overruled(span, documents[span.document], taught))
            self._mistakes = {kind: round(count * hidden) for kind, count in overruled.items()}

    def spans_to_keep(self, after: Sequence[CorpusSpan]) -> list[CorpusSpan]:
        """Return the old tagger's mentions, less those that the taught types rightly take over in `after`.

        In unlabelled text a taught type may take as many of an old type's as its labels and its rarity predict.
        """
        taken = {
            row
            for span in after
            if span.type in self._taught and span.document in self._unlabelled
            for row in self._rows(span)
        }
        left, excused = Counter(self._mistakes), set()
        for span in sorted(self._spans, key=self.chance):
            if left[span.type] > 0 and span.type not in self._taught and not taken.isdisjoint(self._rows(span)):
                left[span.type] -= 1
                excused.add(span)
        return [span for span in self._spans if span not in excused]

    def chance(self, span: CorpusSpan) -> float:
        """Return the probability that a mention of an old type is right, in its type and in both its edges."""
        rows, begin = self._rows(span), self._tags.begin(span.type)
        opens, goes_on = self._probabilities[:, begin], self._probabilities[:, begin + 1]
        before, after = (
            row if 0 <= row < len(opens) and self._document_of[row] == span.document else None
            for row in (rows.start - 1, rows.stop)
        )
        nothing_before = 1 if before is None else 1 - opens[before] - goes_on[before]
        chance = (opens[rows.start] + nothing_before * goes_on[rows.start]) * goes_on[rows[1:]].prod()
        chance *= 1 if after is None else 1 - goes_on[after]
        return float(chance if span.type in self._tags.strict else chance / (chance + _OVERCONFIDENCE * (1 - chance)))

    def _rows(self, span: CorpusSpan) -> range:
        return range(self._first[span.document, span.start], self._last[span.document, span.end] + 1)


def is_overruled(span: CorpusSpan, document: Document, types: Collection[str | None]) -> bool:
    """Tell whether the document labels any part of the span as one of `types`."""
    return any(own.type in types and span.start < own.end and own.start < span.end for own in document.mentions or ())
