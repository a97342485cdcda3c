import pytest

from masklab.target.build import Config, build


@pytest.fixture(scope="session")
def image(probe_sources):
    return build(Config(), probe_sources)
