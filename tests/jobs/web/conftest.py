import httpx
import pytest

from jobs.metrics import Metrics
from jobs.server import serving


@pytest.fixture
def address(workspace, tmp_path):
    with serving(0, Metrics(), tmp_path / "ws") as served:
        yield served


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=180, trust_env=False) as connected:
        yield connected
