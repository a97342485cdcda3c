from pathlib import Path

import probe
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public vectors and trace files that sits beside the checkout, if it does."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "vectors").is_dir():
        pytest.skip("needs the public test data in ../shared")
    return folder


@pytest.fixture(scope="session")
def probe_sources(tmp_path_factory):
    return probe.copy_sources(tmp_path_factory.mktemp("probe"))
