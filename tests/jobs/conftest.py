import pytest

from tests.jobs.postgresql import BINARIES, running_postgresql


@pytest.fixture(scope="session")
def postgresql():
    if BINARIES is None:
        pytest.skip("PostgreSQL is not installed (Debian: apt-get install postgresql)")
    with running_postgresql() as server:
        yield server


@pytest.fixture
def store_file(tmp_path):
    return tmp_path / "jobs.sqlite"
