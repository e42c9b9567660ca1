import pytest

from tests.jobs.postgresql import BINARIES, running_postgresql
from tests.jobs.rig import Rig


@pytest.fixture(scope="session")
def postgresql():
    if BINARIES is None:
        pytest.skip("PostgreSQL is not installed (Debian: apt-get install postgresql)")
    with running_postgresql() as server:
        yield server


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def new_store(request, tmp_path_factory):
    """Gives the URL of an empty database, of each kind in turn."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('store')}/new/jobs.sqlite"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("rig"))
