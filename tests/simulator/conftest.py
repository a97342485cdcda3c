import pytest
from simulator.firmware import link

from masklab.capture.board import Operation
from masklab.capture.simulator import Simulator


@pytest.fixture
def simulate(tmp_path):
    """Builds a simulator for the function `f` of an assembly source."""

    def build(source, inputs=(2,), outputs=(), **options):
        return Simulator(Operation(link(tmp_path, source), "f", inputs, outputs), **options)

    return build


@pytest.fixture(params=["widest", "avx2", "portable"])
def portable(request, monkeypatch):
    """Runs a test with each set of kernels."""
    if request.param == "avx2":
        monkeypatch.setenv("MASKLAB_NO_AVX512", "1")
    return request.param == "portable"
