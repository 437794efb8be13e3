"""Array work in cache-sized blocks, on every core."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# More threads than this only queue for the interpreter lock between NumPy calls.
_MOST_THREADS = 8


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut ``n_rows`` into consecutive slices. No rows give one empty slice."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, max(n_rows, 1), size)]


def thread_map(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Run ``work`` on each task, in order. NumPy releases the interpreter lock, so threads do."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, len(tasks), _MOST_THREADS)
    if threads <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))


def serial_algebra() -> AbstractContextManager[object]:
    """Keep BLAS to one thread, since its own only get in the way of ours on small matrices."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_ahead(results: Iterator[Result]) -> Generator[Result, None, None]:
    """Work out the next of ``results``, none of which is None, while the caller uses the last."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, results, None)
        while (result := coming.result()) is not None:
            coming = pool.submit(next, results, None)
            yield result
