"""Compares a tagger before and after a task, and decides whether it forgot too much."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from streamer.learning.judge import is_overruled
from streamer.learning.scoring import gold_spans, micro_f1
from streamer.learning.slicing import count_types
from streamer.learning.tags import CorpusSpan
from streamer.records import Document, is_partly_labelled

Measure = Literal["f1", "agreement"]

# With fewer mentions than this, one or two of them would decide a type's verdict.
_ENOUGH_MENTIONS = 30
_MOST_NAMED = 5  # types, in the name of their joint score
_BY_CHANCE = 2  # mentions, whose loss is no sign that a type which was taught again got worse


@dataclass(frozen=True, slots=True)
class Margins:
    """The points of F1 that old types may lose: by labels, or else by the estimate, together and each alone."""

    f1: float = 5.0
    estimated: float = 3.5  # midway between a loss that must pass, 2, and one that must not, 5
    estimated_alone: float = 15.0


@dataclass(frozen=True, slots=True)
class TypeScore:
    """One type's score in percent. `f1` is against labels; `agreement` is F1 against the old tagger, so from 100."""

    type: str
    is_new: bool
    measure: Measure
    mentions: int
    before: float
    after: float
    estimated_loss: float | None = None  # in points of F1, where there are no labels to tell


@dataclass(frozen=True, slots=True)
class Verdict:
    """The scores of every type that was labelled or found, and in `forgotten` a line for each loss past a margin."""

    scores: tuple[TypeScore, ...]
    forgotten: tuple[str, ...]
    estimated_loss: float | None = None  # of the old types without labels, together

    @property
    def promotable(self) -> bool:
        return not self.forgotten


def compare_taggers(
    documents: Sequence[Document],
    before: Sequence[CorpusSpan],
    after: Sequence[CorpusSpan],
    *,
    old_types: Sequence[str],
    taught: Collection[str],
    chance: Callable[[CorpusSpan], float],
    margins: Margins,
) -> Verdict:
    """Compare two taggers' spans. The margins apply to the old types together, and to each frequent one alone.

    `chance` gives the probability that a span of an old type is right, for the types that `documents` do not label.
    """
    labelled = count_types(documents)
    gold = gold_spans(documents, labelled)

    def counts(span: CorpusSpan) -> bool:
        document = documents[span.document]
        if span.type in labelled:
            return (
                is_overruled(span, document, labelled)
                if is_partly_labelled(document)
                else document.mentions is not None
            )
        # Where the new labels overrule the old tagger, as with a ship that it called a person, a change is no loss.
        # Nor is it on a mention without a type, which may be of any.
        return not is_overruled(span, document, (None, *taught))

    # A type that is taught again may find more than before, but should keep what it found in the unlabelled text.
    in_stream = [span for span in before if documents[span.document].mentions is None]
    retaught = [_kept(name, in_stream, set(after), chance) for name in old_types if name in labelled and name in taught]

    before, after = list(filter(counts, before)), list(filter(counts, after))
    reference = [*gold, *(span for span in before if span.type not in labelled)]
    found = Counter(span.type for span in [*reference, *after])

    def score(types: Sequence[str]) -> TypeScore:
        expected, old, new = ([s for s in spans if s.type in types] for spans in (reference, before, after))
        name = ", ".join(types) if len(types) <= _MOST_NAMED else f"{len(types)} old types together"
        is_new = not any(kind in old_types for kind in types)
        if any(kind in labelled for kind in types):
            return TypeScore(name, is_new, "f1", len(expected), micro_f1(expected, old), micro_f1(expected, new))
        loss = _estimate_loss(old, new, chance)
        return TypeScore(name, is_new, "agreement", len(expected), 100.0, micro_f1(expected, new), loss)

    old = [name for name in old_types if found[name]]
    new = [name for name in taught if name in labelled and name not in old_types]
    scores = [score([name]) for name in [*old, *new]]
    frequent = (row for row in (*scores, *retaught) if not row.is_new and row.mentions >= _ENOUGH_MENTIONS)
    checked = dict.fromkeys(frequent, margins.estimated_alone)
    with_labels = score([name for name in old if name in labelled and name not in taught])
    without = score([name for name in old if name not in labelled])
    checked |= {row: margins.estimated for row in (with_labels, without) if row.mentions}
    forgotten = [_past_margin(row, margins.f1, estimated) for row, estimated in checked.items()]
    for row in scores:
        if row.type in taught and not row.is_new and 0 < row.mentions < _ENOUGH_MENTIONS:
            forgotten.append(_past_margin(row, round(100 * _BY_CHANCE / row.mentions), margins.estimated))
    return Verdict(tuple(scores), tuple(filter(None, forgotten)), without.estimated_loss)


def _kept(
    name: str, before: Sequence[CorpusSpan], after: Collection[CorpusSpan], chance: Callable[[CorpusSpan], float]
) -> TypeScore:
    """Score a type by the old tagger's mentions that the new one keeps, whatever others it finds."""
    old = [span for span in before if span.type == name]
    new = [span for span in old if span in after]
    return TypeScore(name, False, "agreement", len(old), 100.0, micro_f1(old, new), _estimate_loss(old, new, chance))


def _estimate_loss(
    old: Sequence[CorpusSpan], new: Sequence[CorpusSpan], chance: Callable[[CorpusSpan], float]
) -> float | None:
    """Return the fall in expected F1, if the text has as many mentions as `old`. None if that has none."""
    if not old:
        return None
    before, after = (200 * sum(map(chance, spans)) / (len(spans) + len(old)) for spans in (old, new))
    return before - after


def _past_margin(row: TypeScore, by_labels: float, estimated: float) -> str | None:
    fell = f"{row.type}: {row.measure} fell from {row.before:.1f} to {row.after:.1f}"
    if row.estimated_loss is None:
        return f"{fell}, over {by_labels:g} points" if row.before - row.after > by_labels else None
    if row.estimated_loss > estimated:
        return f"{fell}, which costs an estimated {row.estimated_loss:.1f} points of F1, over {estimated:g}"
    return None
