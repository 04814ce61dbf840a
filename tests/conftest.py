import os
from functools import lru_cache
from pathlib import Path

import pytest

from streamer import Workspace
from streamer.models import network
from streamer.models.prepare import locate
from streamer.settings import Settings
from tests.support import KB, ROOT, write_lines

# Every test under these paths is slow. Elsewhere a slow test carries the mark itself.
SLOW_PATHS = (
    "actors",
    "jobs/commands",
    "test_docs.py",
    "jobs/test_installed.py",
    "jobs/web/test_pages.py",
    "deploy",
    "streamer/learning/test_adapt.py",
    "streamer/learning/test_adapt_encoder.py",
    "streamer/learning/test_distil.py",
    "streamer/learning/test_learn.py",
    "streamer/learning/test_benchmark.py",
    "streamer/learning/test_baselines.py",
    "streamer/fitting",
    "streamer/linking/test_name_cases.py",
    "streamer/sources/test_kafka.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the slow paths' tests, and start them first, so that the workers end together."""

    def place(item):
        slow = (number for number, path in enumerate(SLOW_PATHS) if item.path.is_relative_to(ROOT / "tests" / path))
        return next(slow, len(SLOW_PATHS))

    items.sort(key=place)
    for item in items:
        if place(item) < len(SLOW_PATHS):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Streamer's cache is the run's own, or STREAMER_TEST_CACHE. Downloaded models stay where the user keeps them."""
    real = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(real / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", os.environ.get("STREAMER_TEST_CACHE") or str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_models():
    """The tests' workspaces share each loaded graph and tokenizer, which keep no state, until its file changes."""

    def shared(load):
        loaded = lru_cache(4)(lambda file, _changed: load(file))
        return lambda file: loaded(file, file.stat().st_ctime_ns)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network.OnnxNetwork, "load", shared(network.OnnxNetwork.load))
        patch.setattr(network, "load_tokenizer", shared(network.load_tokenizer))
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("STREAMER_DATA"):
        pytest.skip("STREAMER_DATA does not name a folder with the labelled corpora")
    return Path(os.environ["STREAMER_DATA"])


@pytest.fixture(scope="session")
def downloaded():
    """The default models' folders, for tests that go on without a network."""
    return {"encoder": locate(Settings().encoder), "tagger": locate(Settings().tagger)}


@pytest.fixture(scope="session")
def kb_file(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("kb") / "kb.jsonl", KB)


@pytest.fixture
def workspace(tmp_path, kb_file):
    """At tmp_path / "ws", on tests.support.KB, with one document to a batch."""
    return Workspace.open(tmp_path / "ws", kb=kb_file, settings={"batch_size": 1})
