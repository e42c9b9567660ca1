import pkgutil
import socket
from contextlib import ExitStack
from importlib import import_module
from threading import Thread

import httpx
import pytest

import closs
from tests.service import PATIENCE_SECONDS, running_service

# Hypothesis draws on the constants of whatever source is loaded, so a seed alone does not fix it.
for module in pkgutil.walk_packages(closs.__path__, "closs."):
    if module.name != "closs.__main__":
        import_module(module.name)


@pytest.fixture(scope="module")  # A process can hold only one job store at a time.
def client(tmp_path_factory):
    """A client of the service running on a thread of this process, where a warning is a 500."""
    from closs.api.server import create_server
    from closs.settings import Settings

    store = tmp_path_factory.mktemp("store") / "jobs.sqlite"
    server = create_server(Settings(database_url=f"sqlite:///{store}", workers=1))
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as client:
        yield client
    server.should_exit = True
    thread.join()


@pytest.fixture(scope="session")
def service():
    """A real `closs serve` with default limits, shared by tests that leave it as they found it."""
    with running_service() as running:
        yield running


@pytest.fixture
def start_service():
    """Starts a real `closs serve` for one test: `start_service(api_keys="a", max_rows=10)`."""
    with ExitStack() as stack:
        yield lambda *arguments, **settings: stack.enter_context(
            running_service(*arguments, **settings)
        )
