"""Runners for the function under test, in a worker process or in the current process."""

import io
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import numpy as np
import psutil

from proofs.grading.code import worker
from proofs.grading.code.directory_copy import copy_project
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.tracing.graph import Computation, Node
from proofs.grading.code.worker import Message
from proofs.kernel.errors import ProofsError

RESOURCE_LIMIT_KINDS = ("timeout", "memory", "MemoryError")
_MAX_REPLY_BYTES = 20_000_000
_POLL_INTERVAL_SECONDS = 0.05  # between checks of the worker's memory usage
_PROCESS_SCAN_INTERVAL_SECONDS = 1  # between scans for descendants, which read every process
_STARTUP_TIMEOUT_SECONDS = 60  # interpreter startup does not count towards the timeout
_ENVIRONMENT = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class ExecutionFailure:
    """An exception in the submitted code, or the termination of the worker process."""

    kind: str  # an exception name; or "timeout", "memory" or "ended" if the worker stopped
    text: str = ""
    line: int | None = None
    is_explicit: bool = False  # raised by a `raise` or an `assert` of the submitted code

    def __str__(self) -> str:
        text = " ".join("".join(c if c.isprintable() else " " for c in self.text).split())
        return f"{self.kind}: {text}" if text else self.kind


@dataclass(frozen=True)
class CallResponse:
    """The return value or the failure of one call."""

    value: Any = None
    modified_arguments: tuple[str, ...] = ()  # argument names
    failure: ExecutionFailure | None = None


class FunctionRunner:
    """A runner for a function in this process. It enforces no limits and cannot reset state."""

    def __init__(self, function: Callable[..., Any], timeout: float) -> None:
        self.function, self.timeout = function, timeout
        self.argument_counts = worker.list_argument_counts(function)
        self.elapsed_seconds = 0.0

    @property
    def must_stop(self) -> bool:
        """Whether the calls must stop, because their total time exceeds `timeout`."""
        return self.elapsed_seconds > self.timeout

    def call(
        self, arguments: list[Any], rate: float | None, uses_lists: bool, returns_updated: bool
    ) -> CallResponse:
        """Call the function on copies of `arguments`.

        Args:
            arguments: `[weights, biases, x, t]`.
            rate: The fifth argument, or None to pass only four.
            uses_lists: Whether to pass nested lists instead of arrays.
            returns_updated: Whether the function may update the parameters in place.
        """
        request = {
            "arguments": arguments,
            "rate": rate,
            "uses_lists": uses_lists,
            "returns_updated": returns_updated,
        }
        reply = self._send_timed_request(request)
        modified_names = tuple(
            name for name in worker.ARGUMENT_NAMES if name in reply.get("modified_arguments", ())
        )
        return CallResponse(reply.get("value"), modified_names, _parse_failure(reply))

    def reload_function(self) -> None:
        """Reset the function to its state just after import. The base class does nothing."""

    def _send_timed_request(self, request: Message) -> Message:
        reply = self._send_request(request)
        # Use the time in the reply, which excludes the other threads of this process.
        self.elapsed_seconds += reply.get("seconds", 0)
        return reply

    def _send_request(self, request: Message) -> Message:
        file = getattr(getattr(self.function, "__code__", None), "co_filename", "")
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            return worker.call_function(self.function, request, file)


class WorkerProcessRunner(FunctionRunner):
    """A runner for a file, in a worker process with a temporary directory. Not a sandbox."""

    def __init__(self, timeout: float, memory_limit_mb: int) -> None:
        self.timeout, self.memory_limit_mb, self.elapsed_seconds = timeout, memory_limit_mb, 0.0
        # The reply to every request after the worker has terminated.
        self._terminal_reply: Message | None = None
        self._directory = TemporaryDirectory(ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", "-X", "utf8", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(self._directory.name).resolve(),  # as in the file names that it is sent
            env={**os.environ, **_ENVIRONMENT, "PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8"},
        )
        self._monitored_process = psutil.Process(self._process.pid)
        self._last_poll_time = self._last_scan_time = time.monotonic()
        self._process_tree = [self._monitored_process]
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._relay_messages, daemon=True).start()

    def load(self, path: Path, source: str, function: str) -> ExecutionFailure | None:
        """Execute `source`, the code of `path`, in the worker and look up `function`.

        Returns:
            The failure if the code raised or exceeded a limit, otherwise None.

        Raises:
            ProofsError: If the code does not define `function`.
            RuntimeError: If the worker process did not start.
        """
        self._wait_for_startup()
        self._load_request = {"file": str(path.absolute()), "source": source, "function": function}
        reply = self._send_request(self._load_request)
        if reply.get("other_functions"):
            alternative = reply["other_functions"][-1]
            raise ProofsError("other-function", name=function, path=path, suggestion=alternative)
        if "other_functions" in reply:
            raise ProofsError("no-function", name=function)
        self.argument_counts = reply.get("argument_counts", [])
        return _parse_failure(reply)

    def analyze_program(
        self, path: Path, source: str, driver: str = ""
    ) -> Finding | ExecutionFailure:
        """Check `source`, the code of `path`, in a copy of its directory.

        If `driver` is given, the code is imported and the loop in `driver` is checked.
        """
        file = copy_project(path, source, Path(self._directory.name).resolve())
        self._wait_for_startup()
        request = {
            "program": source,
            "driver": driver,
            "file": str(file),
            "package_root": str(Path(__file__).parents[3]),
        }
        # The analysis stops by itself between two runs, so allow the last run to finish. Its
        # searches for an edit have a timeout of their own.
        reply = self._send_request(request, 2 * self.timeout + 1)
        if "internal_error" in reply:
            raise RuntimeError(reply["internal_error"])
        return _parse_failure(reply) or Finding(**reply["finding"])

    def trace_program(self) -> list[Computation]:
        """Return the computations that `analyze_program` found right, or none if any trace fails.

        This is a separate request, so a limit that it exceeds does not affect the finding.
        """
        return [
            Computation(**fields | {"nodes": [Node(**node) for node in fields["nodes"]]})
            for fields in self._send_request({"trace": True}).get("computations", [])
        ]

    def _wait_for_startup(self) -> None:
        if "error" in self._send_request({}, _STARTUP_TIMEOUT_SECONDS):
            raise RuntimeError(f"{sys.executable} did not start")
        self._process_tree = self._list_process_tree()

    @property
    def must_stop(self) -> bool:
        return self._terminal_reply is not None or super().must_stop

    def reload_function(self) -> None:
        self._send_timed_request(self._load_request)

    def close(self) -> None:
        """Kill the worker process and its descendants, and delete its working directory."""
        for process in self._list_process_tree():
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        self._requests.put(b"")
        self._directory.cleanup()

    def _list_process_tree(self) -> list[psutil.Process]:
        try:
            return [self._monitored_process, *self._monitored_process.children(recursive=True)]
        except psutil.Error:
            return [self._monitored_process]

    def _relay_messages(self) -> None:
        """Forward requests and replies, in a thread: pipes block, and Windows cannot poll them."""
        source, sink = self._process.stdout, self._process.stdin
        if source and sink:
            with suppress(OSError), source, sink:
                while request := self._requests.get():
                    sink.write(request)
                    sink.flush()
                    self._replies.put(source.readline(_MAX_REPLY_BYTES))
        self._replies.put(b"")

    def _send_request(self, request: Message, timeout: float | None = None) -> Message:
        if self._terminal_reply is not None:
            return self._terminal_reply
        self._requests.put(pickle.dumps({**request, "timeout": self.timeout}))
        timeout = timeout or self.timeout
        deadline = time.monotonic() + worker.WALL_TIME_FACTOR * timeout
        cpu_deadline = self._get_cpu_seconds() + timeout
        while time.monotonic() < deadline:
            try:
                if self._is_over_memory_limit():
                    return self._terminate_worker("memory")
                line = self._replies.get(timeout=_POLL_INTERVAL_SECONDS)
                return worker.decode_reply(line)
            except Empty:
                if self._get_cpu_seconds() > cpu_deadline:
                    break
            except ValueError, TypeError, RecursionError:
                return self._terminate_worker(
                    "memory" if len(line) == _MAX_REPLY_BYTES else "ended"
                )
        return self._terminate_worker("timeout")

    def _get_cpu_seconds(self) -> float:
        """Return the worker's processor time, which does not depend on the machine's load."""
        seconds = 0.0
        # On Windows, a virtual environment's interpreter is a launcher, and its child works.
        for process in self._process_tree:
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:2])
        return seconds

    def _is_over_memory_limit(self) -> bool:
        if time.monotonic() < self._last_poll_time + _POLL_INTERVAL_SECONDS:
            return False
        used_bytes, self._last_poll_time = 0, time.monotonic()
        if self._last_poll_time > self._last_scan_time + _PROCESS_SCAN_INTERVAL_SECONDS:
            self._process_tree = self._list_process_tree()
            self._last_scan_time = self._last_poll_time
        for process in self._process_tree:
            with suppress(psutil.Error):
                used_bytes += process.memory_info().rss
        return used_bytes > self.memory_limit_mb * 2**20

    def _terminate_worker(self, kind: str) -> Message:
        if kind == "ended":
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        self.close()
        self._terminal_reply = {
            "error": {"kind": kind, "text": str(self._process.returncode), "line": None}
        }
        return self._terminal_reply


def _parse_failure(reply: Message) -> ExecutionFailure | None:
    return ExecutionFailure(**reply["error"]) if "error" in reply else None
