"""An accepted job outlives the processes that run it."""

import shutil
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import closs
from tests.jobs.helpers import advance, expected, is_gone, look, outcome, submit
from tests.service import wait_until

CHUNKS = 6


def newer_code(folder: Path) -> list[str]:
    """A command prefix that runs a copy of closs whose workflow has other source text."""
    copy = shutil.copytree(Path(closs.__file__).parent, folder / "closs")
    queue = copy / "jobs" / "queue.py"
    edited = queue.read_text().replace("run(job_id, first)\n", "run(job_id, first + 0)\n")
    assert edited != queue.read_text()
    queue.write_text(edited)
    return ["env", f"PYTHONPATH={folder}"]


def test_a_job_survives_a_killed_process_a_killed_service_and_an_upgrade(
    start_service, store_file, tmp_path
):
    service = start_service(database_url=f"sqlite:///{store_file}")
    job_id = submit(service, CHUNKS)
    advance(service, job_id)
    service.processes()[1].kill()
    advance(service, job_id)

    processes = service.processes()
    service.process.kill()
    wait_until(lambda: all(map(is_gone, processes)))

    upgraded = start_service(database_url=f"sqlite:///{store_file}", prefix=newer_code(tmp_path))
    assert look(upgraded, job_id)["progress"] > 0
    assert outcome(upgraded, job_id)["result"] == expected(CHUNKS)


def test_two_default_services_share_jobs_and_one_may_stop(start_service, tmp_path):
    default = {"database_url": None, "prefix": ["env", f"XDG_DATA_HOME={tmp_path}"]}
    leaving = start_service(**default)
    job_id = submit(leaving, CHUNKS)
    staying = start_service(**default)
    wait_until(lambda: len(staying.processes()) > 1 or look(staying, job_id)["result"])
    processes = leaving.processes()
    leaving.process.terminate()
    leaving.process.wait(30)
    assert all(map(is_gone, processes))
    assert outcome(staying, job_id)["result"] == expected(CHUNKS)
    assert (tmp_path / "closs" / "jobs.sqlite").exists()
    assert {line["level"] for line in leaving.log() + staying.log()} == {"info"}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_waits_for_no_chunk_and_leaves_no_process(start_service, stop):
    service = start_service()
    submit(service, 1000)
    [child] = wait_until(lambda: service.processes()[1:])
    wait_until(lambda: "pool_child" in " ".join(child.cmdline()))
    child.suspend()  # Its chunk will never end.
    service.process.send_signal(stop)
    service.process.wait(30)
    assert is_gone(child)
    assert "Traceback" not in service.log_file.read_text()


def test_a_chunk_that_keeps_killing_its_process_fails_the_job(start_service):
    service = start_service()
    job_id = submit(service, 1)

    def kill_the_pool():
        for process in service.processes()[1:]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return look(service, job_id)["status"] == "failed"

    wait_until(kill_the_pool)
    assert "died 3 times" in look(service, job_id)["error"]
    assert service.client.get("/ready").status_code == 200
