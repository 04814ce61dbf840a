"""Chooses the passages that are most worth labelling for a type, and guesses the type's mentions in them.

A logistic regression tells the type's chunks from the others, by the encoder's vectors of the chunk and of its passage,
and by the chunk's clues. It is fitted anew for each offer: to the answers, to the example names, and to a sample of
the other chunks, which count a little against the type since most of them are not of it.
"""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

from streamer.models.embedder import Embedder
from streamer.teaching.chunks import LETTER, Offsets, Passage, clues, cut_chunks, merged
from streamer.vectors import Floats, Indices, Vectors, cosines, unit

__all__ = ["Offer", "Passage", "Picker"]

_CLUES = FeatureHasher(2**20, input_type="string", alternate_sign=False, dtype=np.float32)
_CLUE_SCALE = 0.3  # beside vectors of length 1
_MOST_EXAMPLES = 200
_SAMPLED = 2_000
_SAMPLE_WEIGHT = 0.3
_SPARED = 0.02  # the share of the sample, the likeliest to be of the type, that a second fit leaves out
_INVERSE_PENALTY = 30.0
_GUESSED_FROM = 0.3  # a probability
_SHORTLIST = 300  # passages


@dataclass(frozen=True)
class Offer:
    """A passage, by its place in the order of adding, and the guess at the type's mentions in it."""

    passage: int
    spans: tuple[Offsets, ...]


class Picker:
    """A pool of passages. What it holds of them does not depend on the type, so it serves any number of types."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._texts: list[str] = []
        self._spellings: dict[str, int] = {}
        self._passage_vectors = self._spelling_vectors = embedder.embed([])
        self._chunks = np.empty((0, 4), np.int64)  # passage, start, end, spelling
        self._clues = sparse.csr_matrix((0, _CLUES.n_features), dtype=np.float32)

    def add(self, passages: Sequence[Passage]) -> None:
        """Encode more passages. This is the slow part."""
        cut = [(index, passage, chunk) for index, passage in enumerate(passages) for chunk in cut_chunks(passage)]
        spellings = [passage.text[start:end] for _, passage, (start, end) in cut]
        fresh = [spelling for spelling in dict.fromkeys(spellings) if spelling not in self._spellings]
        texts = [passage.text for passage in passages]
        of_passages, of_spellings = (self._embedder.embed(part, together=True) for part in (texts, fresh))
        self._passage_vectors = np.vstack([self._passage_vectors, of_passages])
        self._spelling_vectors = np.vstack([self._spelling_vectors, of_spellings])
        self._spellings |= {spelling: row for row, spelling in enumerate(fresh, len(self._spellings))}
        if cut:
            rows = [
                (len(self._texts) + index, *chunk, self._spellings[spelling])
                for (index, _, chunk), spelling in zip(cut, spellings, strict=True)
            ]
            self._chunks = np.vstack([self._chunks, rows])
            described = _CLUES.transform(clues(passage, chunk) for _, passage, chunk in cut)
            self._clues = sparse.vstack([self._clues, described], "csr")
        self._texts += texts

    def offer(
        self,
        examples: Sequence[str],
        answers: Mapping[int, Sequence[Offsets]],
        *,
        skipped: Collection[int] = (),
        count: int = 5,
    ) -> list[Offer]:
        """Return the `count` best passages that are neither answered nor skipped, the best first.

        `examples` are names of the type, and `answers` has all its mentions in some passages. The best passage is
        unlike the answered ones and those before it in the result, and its likeliest new name has an even chance of
        being of the type. Surer names would teach the tagger only the most typical ones.
        """
        passage_of, spelling_of = self._chunks[:, 0], self._chunks[:, 3]
        answered = np.flatnonzero(np.isin(passage_of, list(answers)))
        chances = self._chances(examples, answers, answered)
        worth = np.zeros(len(self._texts))
        np.maximum.at(worth, passage_of, chances * ~np.isin(spelling_of, spelling_of[answered]))
        if not answers:  # a lesson opens with the examples, so sure names are not held back yet
            worth = worth.clip(max=0.5)
        worth *= 1 - worth
        worth[[*answers, *skipped]] = -1
        shortlist = np.argsort(-worth, kind="stable")[:_SHORTLIST]
        shortlist = shortlist[worth[shortlist] >= 0]
        vectors = self._passage_vectors[shortlist]
        likeness = cosines(vectors, self._passage_vectors[list(answers)]).max(axis=1, initial=0)
        names = [*examples, *(self._texts[index][start:end] for index in answers for start, end in answers[index])]
        known = regex.compile(rf"(?<!{LETTER})\L<names>(?!{LETTER})", names=[name for name in names if name])
        offers, left = [], worth[shortlist]
        for _ in range(min(count, len(shortlist))):
            best = int(np.argmax(np.where(left < 0, -np.inf, left * (1 - likeness))))
            left[best], likeness = -1, np.maximum(likeness, cosines(vectors, vectors[best]))
            index = int(shortlist[best])
            likely = self._chunks[(passage_of == index) & (chances >= _GUESSED_FROM), 1:3].tolist()
            offers.append(Offer(index, _guess(self._texts[index], likely, known)))
        return offers

    def _chances(self, examples: Sequence[str], answers: Mapping[int, Sequence[Offsets]], answered: Indices) -> Floats:
        """Return each chunk's probability of being of the type. `answered` are the chunks of the answered passages."""
        examples = examples[:: len(examples) // _MOST_EXAMPLES + 1]
        marked = [
            any(start < right and left < end for left, right in answers[passage])
            for passage, start, end, _ in self._chunks[answered].tolist()
        ]
        spelt = np.isin(self._chunks[:, 3], [self._spellings.get(name, -1) for name in examples])
        others = np.setdiff1d(np.flatnonzero(~spelt), answered)
        sampled = np.random.default_rng(len(answers)).permutation(others)[:_SAMPLED]
        shown = np.setdiff1d(np.flatnonzero(spelt), answered)
        shown = shown[np.unique(self._chunks[shown, 3], return_index=True)[1]]  # one place of each example
        rows = np.concatenate([answered, shown, sampled])
        positive = np.array([*marked, *[True] * len(shown), *[False] * len(sampled), *[True] * len(examples)])
        if positive.all() or not positive.any():
            return np.zeros(len(self._chunks), np.float32)
        weights, in_sample = np.ones(len(positive)), np.arange(len(rows) - len(sampled), len(rows))
        weights[in_sample] = _SAMPLE_WEIGHT

        # An example also stands alone, as its own passage, since the pool may not have it.
        alone = self._embedder.embed_names(examples)
        described = sparse.vstack(
            [self._clues[rows], *(_CLUES.transform([clues(Passage(name), (0, len(name)))]) for name in examples)], "csr"
        )
        columns = np.unique(described[positive].indices)
        spellings = _scaled(np.vstack([self._spelling_vectors[self._chunks[rows, 3]], alone]))
        passages = _scaled(np.vstack([self._passage_vectors[self._chunks[rows, 0]], alone]))
        features = np.hstack([spellings, passages, _CLUE_SCALE * described[:, columns].toarray()])
        model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=30, warm_start=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            logits = model.fit(features, positive, weights).decision_function(features)[in_sample]
            weights[in_sample[np.argsort(-logits)[: int(_SPARED * len(in_sample))]]] = 0
            model.fit(features, positive, weights)

        of_spelling, of_passage, of_clues = np.split(model.coef_[0], np.array([1, 2]) * spellings.shape[1])
        logits = (
            (_scaled(self._spelling_vectors) @ of_spelling)[self._chunks[:, 3]]
            + (_scaled(self._passage_vectors) @ of_passage)[self._chunks[:, 0]]
            + self._clues[:, columns] @ (_CLUE_SCALE * of_clues)
        )
        chances: Floats = expit(logits + model.intercept_[0])
        return chances


def _scaled(vectors: Vectors) -> Floats:
    """Return the vectors at length 1."""
    return vectors * np.float32(unit(vectors.shape[1]) ** -0.5)


def _guess(text: str, likely: Sequence[Offsets], known: regex.Pattern[str]) -> tuple[Offsets, ...]:
    """Join the likely chunks that stand side by side, and the known names that they overlap or miss."""
    named = [found.span() for found in known.finditer(text) if found[0]]
    return tuple(merged([*merged(likely, gap=1), *named]))
