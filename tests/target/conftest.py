import pytest
from gadget_library import Host, copy_gadget_sources


@pytest.fixture(scope="session")
def gadget_sources(tmp_path_factory):
    """One folder serves all, so that builds share their objects."""
    return copy_gadget_sources(tmp_path_factory.mktemp("gadgets"))


@pytest.fixture(scope="module", params=range(1, 11), ids="{}-shares".format)
def host(request, gadget_sources):
    with Host(gadget_sources, request.param) as host:
        yield host
