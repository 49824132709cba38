"""Sharing the items of a command between this process and worker processes."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from glob import glob
from importlib import import_module
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
lazy from multiprocessing.synchronize import Lock

MAX_PROCESS_COUNT = 4  # each process repeats some imports and proofs
MIN_ITEMS_PER_PROCESS = 2

# In a worker, the lock of each item. The process that acquires a lock computes that item.
_item_locks: list[Lock] = []


@contextmanager
def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], shared_modules: Sequence[str] = ()
) -> Iterator[Iterator[Result]]:
    """Yield an iterator like `map(function, items)`, whose work is shared with worker processes.

    This process takes items from the start, and the workers take them from the end, until they
    meet. An item that fails in a worker is computed again here, so errors are raised in order.
    `function`, the items and the results must be picklable. Where workers can be forked,
    `shared_modules` are imported once, before the fork.
    """
    cpu_count = os.process_cpu_count() or 1
    worker_count = min(cpu_count, MAX_PROCESS_COUNT, len(items) // MIN_ITEMS_PER_PROCESS) - 1
    # Forking is safe only on Linux, in a process with one thread. This counts native threads too.
    can_fork = sys.platform == "linux" and len(glob("/proc/self/task/*")) == 1
    locks = []
    if worker_count > 0:
        context = multiprocessing.get_context("fork" if can_fork else "spawn")
        with suppress(ImportError, OSError):  # some sandboxes have no semaphores
            locks = [context.Lock() for _ in items]
    if not locks:
        yield map(function, items)
        return
    for name in shared_modules if can_fork else ():
        import_module(name)
    worker_settings = locks, gc.isenabled(), gc.get_threshold()
    pool = ProcessPoolExecutor(worker_count, context, _initialize_worker, worker_settings)
    try:
        futures = {}
        with suppress(BrokenExecutor, OSError):  # this process then takes the remaining items
            for index in reversed(range(len(items))):
                futures[index] = pool.submit(_compute_unless_locked, function, items[index], index)
        yield (
            function(item)
            if locks[index].acquire(block=False) or futures[index].exception()
            else futures[index].result()
            for index, item in enumerate(items)
        )
    finally:
        pool.terminate_workers()


def _compute_unless_locked(function: Callable[[Any], Any], item: object, index: int) -> Any:
    return function(item) if _item_locks[index].acquire(block=False) else None


def _initialize_worker(
    locks: list[Lock], is_gc_enabled: bool, gc_thresholds: tuple[int, ...]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process terminates its workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _item_locks[:] = locks
    gc.set_threshold(*gc_thresholds)
    if not is_gc_enabled:
        gc.disable()


def _exit_with_parent() -> None:
    """Exit when the parent does. If it is killed, a worker would keep its output pipes open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
