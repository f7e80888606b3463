"""Working through rows in blocks, on several threads.

The blocks and the order of their sums are fixed, so the number of threads never changes a result.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
Block = TypeVar("Block")
THREADS_VARIABLE = "HELDOUT_THREADS"
# Small enough for a block to stay in the processor's cache.
BLOCK_CELLS = 1 << 18
FEWEST_ROWS, MOST_ROWS = 256, 16_384
BLOCKS_AHEAD_A_THREAD = 4
THREAD_NAME = "heldout blocks"


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def row_blocks(rows: int, width: int = 1, fewest: int | None = None) -> list[slice]:
    return slices(rows, min(max(BLOCK_CELLS // max(width, 1), fewest or FEWEST_ROWS), MOST_ROWS))


def thread_count() -> int:
    return int(os.environ.get(THREADS_VARIABLE, "1"))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, THREAD_NAME)


def map_blocks(work: Callable[[Block], T], blocks: Sequence[Block]) -> Iterator[T]:
    """Yields the result of each block, in their order."""
    # A thread of the pool that waited for the pool might wait for ever.
    is_nested = threading.current_thread().name.startswith(THREAD_NAME)
    if thread_count() == 1 or len(blocks) == 1 or is_nested:
        yield from map(work, blocks)
        return
    pool = _pool(thread_count())
    # The context holds numpy's handling of errors, and a notebook's files.
    started = (pool.submit(copy_context().run, work, block) for block in blocks)
    running = list(islice(started, BLOCKS_AHEAD_A_THREAD * thread_count()))
    while running:
        result = running.pop(0).result()
        running += islice(started, 1)
        yield result


def sum_blocks(work: Callable[[Block], tuple[Any, ...]], blocks: Sequence[Block]) -> tuple[Any, ...]:
    results = map_blocks(work, blocks)
    totals = next(results)
    for result in results:
        totals = tuple(total + part for total, part in zip(totals, result, strict=True))
    return totals


def progress(items: list[T], what: str, is_total_known: bool = True) -> Iterator[T]:
    """A progress bar that appears only once the work has turned out to be long, and seldom in a file."""
    delay, interval = (5, 2) if sys.stderr.isatty() else (30, 30)
    total = len(items) if is_total_known else math.inf
    yield from tqdm(items, desc=what, total=total, delay=delay, mininterval=interval, leave=False)
