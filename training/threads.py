"""Work spread over this machine's cores, with results that do not depend on how many there are."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Results in order. Each call runs on one thread, as does the linear algebra inside it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(min(cores, MOST_THREADS)) as pool:
        yield from pool.map(function, items)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
