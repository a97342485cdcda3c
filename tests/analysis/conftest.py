import numpy as np
import pytest

from masklab.analysis import _kernels


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


def using(vectors):
    in_use = _kernels.use_vectors(vectors)
    try:
        if in_use != vectors:
            pytest.skip("this processor lacks the instructions")
        yield
    finally:
        _kernels.use_vectors(2)


@pytest.fixture(params=[0, 1], ids=["portable", "avx2"])
def kernels(request):
    """Runs a test on each set of kernels."""
    yield from using(request.param)


@pytest.fixture(params=[0, 1, 2], ids=["portable", "avx2", "avx512"])
def all_kernels(request):
    """Moments and the screen have one more."""
    yield from using(request.param)
