"""Finds mentions with a token classifier, which reads a text in sliding windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tokenizers import Encoding

from streamer.detection.decoding import Decoder
from streamer.detection.spans import MentionSpan
from streamer.detection.windows import plan_windows
from streamer.models.network import Model
from streamer.text.words import split_words
from streamer.vectors import Floats

# By how many times a tagger that learnt from automatic labels overstates its odds. At 0.98, it is right 7 times in 10.
_OVERCONFIDENCE = 20


class Tagger:
    """A prepared token classifier, as ingestion runs it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._decoder = Decoder(model.card.labels, model.card.strict_types)

    def tag(self, texts: Sequence[str]) -> list[list[MentionSpan]]:
        """Return the mentions of each text, in order. A text may have any length."""
        encodings = [self.model.tokenizer.encode(text, add_special_tokens=False) for text in texts]
        ids = [encoding.ids for encoding in encodings]
        plans = [list(plan_windows(len(row), self.model.room)) for row in ids]
        outputs = iter(self.model.run([row[seen] for row, plan in zip(ids, plans, strict=True) for seen, _ in plan]))
        spans = []
        for text, encoding, plan in zip(texts, encodings, plans, strict=True):
            logits = [next(outputs)[decided] for _, decided in plan]
            spans.append(self._decode(text, encoding, np.concatenate(logits)) if logits else [])
        return spans

    def _decode(self, text: str, encoding: Encoding, logits: Floats) -> list[MentionSpan]:
        words = split_words(text, encoding)
        return list(map(self._calibrated, self._decoder.decode(text, words, logits[[word.token for word in words]])))

    def _calibrated(self, span: MentionSpan) -> MentionSpan:
        if span.type not in self.model.card.guessed_types:
            return span
        return replace(span, score=span.score / (span.score + _OVERCONFIDENCE * (1 - span.score)))
