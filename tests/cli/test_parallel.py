"""`map_in_parallel` shares items with a worker, and otherwise behaves like `map`."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from click.testing import CliRunner

from proofs.cli import main
from proofs.cli.parallel import map_in_parallel

ITEMS = range(4)
TIMEOUT_SECONDS = 60
KILLED_PARENT = """
import os
from proofs.cli.parallel import map_in_parallel
os.process_cpu_count = lambda: 2
with map_in_parallel(abs, range(4)):
    os._exit(7)
"""


@pytest.fixture(autouse=True)
def set_two_processors(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)


def compute_item(marker, parent_id, fail_in_worker, item):
    """Return `item` and whether a worker computed it. The parent waits until a worker starts."""
    is_worker = os.getpid() != parent_id
    if is_worker:
        marker.touch()
        fail_in_worker()
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not marker.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return item, is_worker


def collect_results(directory, fail_in_worker=int):
    function = partial(compute_item, directory / "marker", os.getpid(), fail_in_worker)
    with map_in_parallel(function, ITEMS) as results:
        return list(results)


@pytest.mark.slow
@pytest.mark.parametrize("in_thread", [False, True], ids=["main-thread", "other-thread"])
def test_worker_computes_last_item_and_results_keep_their_order(tmp_path, in_thread):
    with ThreadPoolExecutor() as pool:
        collect = partial(collect_results, tmp_path)
        results = pool.submit(collect).result() if in_thread else collect()
    assert [item for item, _ in results] == list(ITEMS)
    assert results[-1] == (ITEMS[-1], True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fail_in_worker", [partial(int, "x"), partial(os._exit, 1)], ids=["exception", "crash"]
)
def test_item_that_fails_in_worker_is_computed_again(tmp_path, fail_in_worker):
    assert collect_results(tmp_path, fail_in_worker) == [(item, False) for item in ITEMS]


def test_first_error_is_raised_and_worker_is_terminated():
    other_processes = set(multiprocessing.active_children())
    with map_in_parallel(int, ["1", "a", "2", "b"]) as results:
        [worker] = set(multiprocessing.active_children()) - other_processes
        with pytest.raises(ValueError, match="'a'"):
            list(results)
    assert multiprocessing.connection.wait([worker.sentinel], TIMEOUT_SECONDS)


def test_items_are_computed_without_semaphores(monkeypatch):
    def raise_os_error(*_):
        raise OSError

    monkeypatch.setattr(multiprocessing.context.BaseContext, "Lock", raise_os_error)
    with map_in_parallel(str, ITEMS) as results:
        assert list(results) == ["0", "1", "2", "3"]


@pytest.mark.slow
def test_worker_exits_with_killed_parent():
    # `run` returns only when every process has closed the captured pipes.
    process = subprocess.run(
        [sys.executable, "-c", KILLED_PARENT], capture_output=True, timeout=TIMEOUT_SECONDS
    )
    assert process.returncode == 7


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--json"], ["--brief", "--author", "Li"]], ids=" ".join)
def test_parallel_proofs_match_serial_proofs(monkeypatch, options):
    names = ["threshold-as-weight", "weight-decay", "hebb-recall", "xor-hidden-layer"]
    arguments = ["prove", *names, *options]
    # A new process can fork, so its worker starts in time to take a theorem.
    parallel = subprocess.run(
        [sys.executable, "-m", "proofs", *arguments], capture_output=True, encoding="utf-8"
    )
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    serial = CliRunner().invoke(main, arguments)
    assert (parallel.returncode, parallel.stdout) == (0, serial.stdout)
    assert parallel.stderr == serial.stderr
