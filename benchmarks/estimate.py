"""How far the accuracy that /metrics estimates without labels is from the measured one, over ten batches.

python -m benchmarks.estimate [pubmed] [wiki] [--workspace DIR]
"""

import argparse
import json
import math
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.streams import stream_folder
from jobs.metrics import Metrics
from streamer import Workspace
from streamer.batches import BatchReport
from streamer.readers import ReadOptions, read_linked
from streamer.store.folder import Folder

LIMIT = 3.0
_BATCHES = 10


def ingest_fitted(name: str, path: Path) -> None:
    files = stream_folder(name)
    size = math.ceil(len(read_linked(files / "test.jsonl.gz", ReadOptions())) / _BATCHES)
    workspace = Workspace.open(path, kb=files / "kb.jsonl.gz", settings={"batch_size": size})
    workspace.fit(files / "train.jsonl.gz", files / "dev.jsonl.gz")
    workspace.ingest(files / "test.jsonl.gz")


def compare(path: Path) -> dict[str, Any]:
    """In points, read from the gauges that Prometheus would scrape after each batch. Measured is the paper's (d)."""
    metrics, pairs = Metrics(), []
    with Folder(path).connect() as database:
        for report in database.column("SELECT report FROM batches ORDER BY number"):
            metrics.observe(BatchReport.model_validate_json(report))
            shares = (
                metrics.registry.get_sample_value("streamer_batch_accuracy_ratio", {"measure": measure})
                for measure in ("estimated", "overall")
            )
            pairs.append([round(100 * (share or 0), 2) for share in shares])
    error = round(fmean(abs(estimated - measured) for estimated, measured in pairs), 2)
    return {"mean_absolute_error": error, "estimated_and_measured": pairs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=["pubmed", "wiki"])
    parser.add_argument("--workspace", type=Path, help="one that was already fitted and fed with gold ids left in")
    options = parser.parse_args()
    errors = []
    for name in [str(options.workspace)] if options.workspace else options.streams:
        with tempfile.TemporaryDirectory() as scratch:
            if not options.workspace:
                ingest_fitted(name, Path(scratch))
            result = compare(options.workspace or Path(scratch))
        errors.append(result["mean_absolute_error"])
        print(json.dumps({"stream": name, **result}), flush=True)
    raise SystemExit(max(errors) > LIMIT)


if __name__ == "__main__":
    main()
