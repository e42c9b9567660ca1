"""A pool of processes in which a crash costs only the call that was running.

The standard library's pool fails every waiting call when one process dies, and its processes
outlive a parent that is killed.
"""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_CHILD = Path(__file__).with_name("pool_child.py")
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class CrashError(Exception):
    """The process died during the call, or the pool was closed."""


class Pool:
    """At most `size` processes, each started when first needed and replaced when it dies.

    Calls run in the order given. Positive `niceness` makes them yield the cores to other work.
    """

    def __init__(self, size: int, niceness: int = 0) -> None:
        self.size = size
        self._niceness = niceness
        self._callers = ThreadPoolExecutor(size, "closs-pool")
        self._lock = threading.Lock()
        self._processes: set[_Process] = set()
        self._idle: list[_Process] = []
        self._closed = False
        self._can_start = True

    @property
    def working(self) -> bool:
        """False once closed, and for as long as the system refuses to start a process."""
        if not self._can_start:
            with suppress(CrashError):
                self._idle.append(self._take())
        return self._can_start and not self._closed

    def submit(self, function: Callable[..., T], *args: Any) -> Future[T]:
        return self.submit_with(None, function, *args)

    def submit_with(self, shared: Any, function: Callable[..., T], *args: Any) -> Future[T]:
        """Call `function(shared, *args)`, sending a process `shared` only when it changes."""
        with self._lock:
            self._require_open()
            return self._callers.submit(self._call, shared, function, args)

    async def run(self, function: Callable[..., T], *args: Any) -> T:
        """Cancelling drops a call that is waiting; one that has begun runs to its end."""
        return await asyncio.wrap_future(self.submit(function, *args))

    def close(self) -> None:
        """Kill the processes. Running and waiting calls raise CrashError."""
        with self._lock:
            self._closed = True
            for process in self._processes:
                process.kill()
        self._callers.shutdown()
        while self._idle:
            self._discard(self._idle.pop())

    def _call(self, shared: Any, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        call = pickle.dumps((function, args), pickle.HIGHEST_PROTOCOL)
        process = self._take()
        try:
            process.send(shared, call)
            del call  # It may be large, and so may the result.
            result, error = process.receive()
        except Exception:  # Whatever stopped the reading, the pipe is now out of step.
            self._discard(process)
            raise CrashError("A worker process died.") from None
        self._idle.append(process)
        if error is not None:
            raise error
        return result

    def _take(self) -> "_Process":
        with self._lock:
            self._require_open()
            while self._idle:
                process = self._idle.pop()  # The last used has the warmest caches.
                if process.poll() is None:
                    self._can_start = True
                    return process
                self._processes.remove(process)
                process.release()
            try:
                process = _Process(self._niceness)
            except OSError as error:
                self._can_start = False
                raise CrashError("A worker process could not be started.") from error
            self._can_start = True
            self._processes.add(process)
            return process

    def _discard(self, process: "_Process") -> None:
        with self._lock:
            self._processes.remove(process)
        process.release()

    def _require_open(self) -> None:
        if self._closed:
            raise CrashError("The pool is closed.")


class _Process(subprocess.Popen[bytes]):
    def __init__(self, niceness: int) -> None:
        super().__init__(
            [sys.executable, "-P", _CHILD, str(niceness)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C reaches only the parent, which decides when these end.
        )
        self._shared: Callable[[], Any] = lambda: None

    def send(self, shared: Any, call: bytes) -> None:
        assert self.stdin
        news = None
        if shared is not None and shared is not self._shared():
            news, self._shared = pickle.dumps(shared), weakref.ref(shared)
        pickle.dump((shared is not None, news, call), self.stdin)
        self.stdin.flush()

    def receive(self) -> tuple[Any, Exception | None]:
        assert self.stdout
        return pickle.load(self.stdout)

    def release(self) -> None:
        with suppress(BrokenPipeError), self:  # Closes the pipes and reaps the process.
            self.kill()
