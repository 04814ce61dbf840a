"""`streamer evaluate` and `benchmark build`."""

import json
import shlex
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.options import JsonOption, WorkspaceOption
from jobs.reading import ColumnOption, ReadOption, read_options
from jobs.terminal import counted, note, shown_progress
from streamer.errors import InputError

if TYPE_CHECKING:
    from streamer.evaluation.evaluate import Evaluation

_MOST_ROWS = 12
_BY_BATCH = {"(a)": "link_kb", "(b)": "nil", "(c)": "link_new", "(d)": "overall", "inherited": "inherited"}
_HELD_OUT = "Without it, a tenth of --train."


class Replay(StrEnum):
    ONE_PASS = "one-pass"
    CORRECTED = "corrected"


def evaluate(
    workspace: WorkspaceOption,
    gold: Annotated[Path, typer.Option(metavar="FILE", help="Ingested documents, with gold entity ids.")],
    as_json: JsonOption = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write curves by batch, and errors by cause.")
    ] = None,
    replay: Annotated[
        list[Replay] | None,
        typer.Option(help="Also link them again in scratch: as one batch, or with errors corrected. Repeatable."),
    ] = None,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Score a workspace against gold labels. It changes nothing, and works during ingestion."""
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir() or not report.parent.is_dir()):
        raise InputError(f"--report takes an .html file in a folder that exists, not {report}")

    from streamer.evaluation.evaluate import evaluate_workspace
    from streamer.evaluation.report import as_html
    from streamer.readers import read_linked
    from streamer.store.folder import Folder

    documents, replays = read_linked(gold, read_options(column, read)), replay or []
    with shown_progress() as progress:
        evaluation = evaluate_workspace(
            Folder(workspace),
            documents,
            one_pass=Replay.ONE_PASS in replays,
            corrected=Replay.CORRECTED in replays,
            progress=progress,
        )
    if absent := evaluation.comparison.absent:
        note(f"The workspace lacks {counted(absent, 'gold document')}, whose mentions are strictly wrong.")
    print(json.dumps(evaluation.figures) if as_json else _described(evaluation))
    if report:
        report.write_text(as_html(evaluation, title=f"{workspace.resolve().name} on {gold.name}"), "utf-8", "replace")
        note(f"Wrote {report}.")


def build(
    kb: Annotated[Path, typer.Option(metavar="FILE", help="The KB that the corpus was labelled with.")],
    train: Annotated[Path, typer.Option(metavar="FILE", help="Documents whose mentions carry gold entity ids.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")],
    dev: Annotated[Path | None, typer.Option(metavar="FILE", help=_HELD_OUT)] = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help=_HELD_OUT)] = None,
    p: Annotated[float, typer.Option("--p", help="The chance of hiding an entity of median frequency.")] = 0.1,
    nil_mentions: Annotated[
        int, typer.Option(min=0, metavar="N", help="Transplant from train until dev and test each have so many.")
    ] = 500,
    batches: Annotated[int, typer.Option(min=1, metavar="N", help="Stratified batches of test.")] = 10,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same files.")] = 0,
    as_json: JsonOption = False,
    column: ColumnOption = None,
    read: ReadOption = None,
) -> None:
    """Turn a labelled corpus into an incremental benchmark, by hiding some of its KB's entities."""
    if not 0 <= p <= 1:
        raise InputError(f"--p is a chance between 0 and 1, not {p}")

    from streamer.evaluation import building, saving
    from streamer.readers import read_kb, read_linked

    saving.check_free(output)
    options, recipe = read_options(column, read), building.Recipe(p, nil_mentions, batches, seed)
    files = {"train": train, "dev": dev, "test": test}
    corpus = {name: read_linked(path, options) for name, path in files.items() if path}
    benchmark = building.build(list(read_kb(kb, options)), corpus, recipe)
    saving.save(benchmark, recipe, output)
    figures = benchmark.statistics()
    for name in ("dev", "test"):
        if (held := figures["splits"][name]["nil_mentions"]) < nil_mentions:
            note(f"{name} has {counted(held, 'NIL mention')}, not {nil_mentions:,}: train can spare no more.")
    if shared := {d.text for d in benchmark.train} & {d.text for d in benchmark.splits["test"]}:
        note(f"The corpus repeats itself: train and test share {counted(len(shared), 'text')}.")
    if len(benchmark.batches) < batches:
        note(f"The test documents fill {counted(len(benchmark.batches), 'batch', 'batches')}, not {batches}.")
    print(json.dumps(figures) if as_json else _built(figures, output))


def _described(evaluation: "Evaluation") -> str:
    from streamer.evaluation.measures import pooled
    from streamer.evaluation.report import CAUSES, summary

    figures, runs = evaluation.figures, pooled(evaluation.passages, _MOST_ROWS)
    errors = [f"{count:>8,}  {CAUSES[cause]}" for cause, count in figures["paper"]["errors"].items()]
    parts = [
        f"{counted(figures['mentions'], 'gold mention')} in {counted(figures['documents'], 'document')}; in percent",
        _table(["", *evaluation.modes], ([name, *values] for name, values in summary(evaluation).items())),
        _table(
            ["batch", "mentions", *_BY_BATCH],
            ([name, run["mentions"], *(run[key] for key in _BY_BATCH.values())] for name, run in runs.items()),
        ),
    ]
    return "\n\n".join([*parts, "\n".join(["Errors under (d)", *errors])] if errors else parts)


def _built(figures: dict[str, Any], output: Path) -> str:
    kb, train, dev, test = (shlex.quote(str(output / f"{name}.jsonl.gz")) for name in ("kb", "train", "dev", "test"))
    rows = [[name, *counts.values(), None] for name, counts in figures["splits"].items()]
    rows += [[f"  batch {number}", *counts.values()] for number, counts in enumerate(figures["batches"], 1)]
    return (
        f"Hid {counted(figures['hidden_entities'], 'entity', 'entities')}, kept {figures['kb_entities']:,}, "
        f"and transplanted {counted(figures['transplanted_documents'], 'document')}.\n\n"
        f"{_table(['', 'documents', 'mentions', 'entities', 'NIL mentions', 'new entities', 'met before'], rows)}\n\n"
        "Next:\n"
        f"  streamer fit --workspace DIR --kb {kb} --train {train} --dev {dev}\n"
        f"  streamer ingest {test} --workspace DIR --batch-size {figures['batch_size']}\n"
        f"  streamer evaluate --workspace DIR --gold {test}"
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    lines = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)


def _cell(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return "-" if value is None else value
    return f"{value:,}" if isinstance(value, int) else f"{value:.1f}"
