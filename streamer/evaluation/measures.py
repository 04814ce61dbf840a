"""The figures of an evaluation, as JSON holds them: in percent, and null where there was nothing to count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from streamer.evaluation.cases import Case, Comparison, Passage
from streamer.records import is_new
from streamer.scoring.calibration import expected_calibration_error, reliability
from streamer.scoring.clusters import Score, b_cubed, ceaf_e, muc
from streamer.scoring.strict import strictly_right
from streamer.scoring.tally import Tally

Figures = dict[str, Any]

RECALL_AT = (1, 2, 3, 5, 10)


def measure(comparison: Comparison) -> Figures:
    """The strict figures as of now, the same as first decided, calibration, and the paper's figures."""
    cases = comparison.cases
    now, first = [case.entity_id for case in cases], [case.first_entity_id for case in cases]
    right = rightness(cases, now)
    bins = reliability((case.confidence, each) for case, each in zip(cases, right, strict=True) if case.entity_id)
    return {
        "documents": len(comparison.documents),
        "absent_documents": comparison.absent,
        **_strict(comparison, now, right),
        "first": _strict(comparison, first, rightness(cases, first)),
        "ece": percent(expected_calibration_error(bins)),
        "reliability": [
            {"mentions": each.mentions, "confidence": percent(each.confidence), "accuracy": percent(each.accuracy)}
            for each in bins
        ],
        **measure_passages(passages_of(cases)),
    }


def measure_passages(passages: Sequence[Passage]) -> Figures:
    batches = [{"batch": number, **paper_figures(own)} for number, own in by_batch(passages).items()]
    return {"paper": paper_figures(passages), "batches": batches}


def paper_figures(passages: Sequence[Passage]) -> Figures:
    """Over several batches, their mentions are pooled."""
    tally = Tally.of(each.verdict for each in passages)
    judged = [each for each in passages if each.called_nil is not None]
    clustered = [each for each in passages if each.cluster is not None]
    gold, predicted = [(p.batch, p.gold) for p in clustered], [(p.batch, p.cluster) for p in clustered]
    clusters = {metric.__name__: metric(gold, predicted) for metric in (muc, b_cubed, ceaf_e)}
    return {
        "mentions": len(passages),
        "link_kb": _ratio(tally.right_kb, tally.gold_kb),
        "nil": _ratio(tally.right_nil, tally.gold_nil),
        "link_new": _ratio(tally.right_new, tally.gold_new),
        "overall": _share(each.verdict.cause is None for each in passages),
        "inherited": _ratio(tally.inherited, len(passages)),
        "counts": asdict(tally),
        "recall": _recall([each for each in passages if each.verdict.expected == "kb"]),
        "recall_new": _recall([each for each in passages if each.verdict.expected == "new"]),
        "nil_prediction": _nil_prediction(judged, [each.verdict.expected == "nil" for each in judged]),
        "nil_mitigated": _nil_prediction(judged, [not each.right_on_top for each in judged]),
        **{name: _shown(score) for name, score in clusters.items()},
        "cluster_f1": _share(score.f1 for score in clusters.values() if score.f1 is not None),
        "errors": dict(Counter(filter(None, map(cause_of, passages))).most_common()),
    }


def cause_of(passage: Passage) -> str | None:
    """The verdict's cause, unless the search had already lost the background entity."""
    verdict = passage.verdict
    searched = verdict.expected == "kb" and verdict.cause in ("wrong_kb", "kb_as_nil", "wrong_new")
    return "not_retrieved" if searched and passage.rank is None else verdict.cause


def passages_of(cases: Iterable[Case]) -> list[Passage]:
    return [case.passage for case in cases if case.passage]


def by_batch(passages: Iterable[Passage]) -> dict[int, list[Passage]]:
    batches = defaultdict(list)
    for passage in passages:
        batches[passage.batch].append(passage)
    return dict(sorted(batches.items()))


def pooled(passages: Sequence[Passage], most: int) -> dict[str, Figures]:
    """The paper's figures for at most `most` runs of batches, by their numbers."""
    batches = by_batch(passages)
    numbers, size = list(batches), max(1, -(-len(batches) // most))
    runs = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    return {
        f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}": paper_figures([p for n in run for p in batches[n]])
        for run in runs
    }


def rightness(cases: Sequence[Case], entity_ids: Sequence[str | None]) -> list[bool]:
    return strictly_right([case.gold for case in cases], entity_ids, {case.gold for case in cases if case.in_kb})


def percent(share: float | None) -> float | None:
    return None if share is None else round(100.0 * share, 2)


def _strict(comparison: Comparison, entity_ids: Sequence[str | None], right: Sequence[bool]) -> Figures:
    cases = comparison.cases
    judged = list(zip(cases, right, strict=True))
    said_new = [(case, is_new(each)) for case, each in zip(cases, entity_ids, strict=True)]
    documents = Counter(gold for gold, _ in {(case.gold, case.document) for case in cases})
    placed = [(case.document / len(comparison.documents), each) for case, each in judged]
    spans = {(c.document, c.mention.start, c.mention.end) for c, each in zip(cases, entity_ids, strict=True) if each}
    outside, called_new = sum(not case.in_kb for case in cases), sum(new for _, new in said_new)
    return {
        "mentions": len(cases),
        "accuracy": _share(right),
        "kb": _share(each for case, each in judged if case.in_kb),
        "new": _share(each for case, each in judged if not case.in_kb),
        "recurring": _share(each for case, each in judged if not case.in_kb and documents[case.gold] > 1),
        "nil_f1": _ratio(2 * sum(new and not case.in_kb for case, new in said_new), max(1, outside + called_new)),
        "duplicated": _share(new for case, new in said_new if case.in_kb),
        "unanswered": _share(each is None for each in entity_ids),
        "last_third": _share(each for place, each in placed if place >= 2 / 3),
        "tenths": [_share(each for place, each in placed if int(place * 10) == tenth) for tenth in range(10)],
        "f1": _ratio(2 * sum(right), len(cases) + len(spans) + comparison.spurious),
    }


def _recall(passages: Sequence[Passage]) -> Figures:
    return {str(k): _share(each.rank is not None and each.rank <= k for each in passages) for k in RECALL_AT}


def _nil_prediction(passages: Sequence[Passage], wanted: Sequence[bool]) -> Figures:
    called = [bool(each.called_nil) for each in passages]
    hits = sum(one and other for one, other in zip(called, wanted, strict=True))
    return _shown(Score.of(hits, sum(called), hits, sum(wanted)))


def _shown(score: Score) -> Figures:
    return {"precision": percent(score.precision), "recall": percent(score.recall), "f1": percent(score.f1)}


def _share(values: Iterable[float]) -> float | None:
    listed = list(values)
    return _ratio(sum(listed), len(listed))


def _ratio(part: float, whole: int) -> float | None:
    return percent(part / whole if whole else None)
