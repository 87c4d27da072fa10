"""Share a large pass between two cores. Compiled code and numpy do not hold Python's lock."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Part = TypeVar("Part")
Answer = TypeVar("Answer")
MANY_QUOTES = 100_000
"""Enough to be worth a second thread."""
_may_share = ContextVar("may_share", default=True)


@contextmanager
def one_core() -> Iterator[None]:
    """For a caller that shares out the cores itself."""
    token = _may_share.set(False)
    try:
        yield
    finally:
        _may_share.reset(token)


def is_worth_sharing(quotes: int) -> bool:
    return quotes >= MANY_QUOTES and _may_share.get()


def halves(length: int, quotes: int) -> list[slice]:
    """A range in two parts, or in one if the work on it reads few quotes."""
    middle = length // 2
    return [slice(0, middle), slice(middle, length)] if is_worth_sharing(quotes) else [slice(0, length)]


def side_by_side(work: Callable[[Part], Answer], parts: Sequence[Part]) -> list[Answer]:
    """The work on each part, two at a time."""
    if len(parts) < 2 or not _may_share.get():
        return [work(part) for part in parts]
    if len(parts) > 2:
        with ThreadPoolExecutor(2) as cores:
            return list(cores.map(work, parts))
    with meanwhile(partial(work, parts[1])) as second:
        return [work(parts[0]), second.result()]


@contextmanager
def meanwhile(work: Callable[[], Answer]) -> Iterator["Future[Answer]"]:
    """Do the work on another thread. The block does not end before it does."""
    future = _threads(os.getpid()).submit(work)
    try:
        yield future
    finally:
        wait([future])


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Kept, since starting one costs as much as a small pass. A forked process needs its own."""
    return ThreadPoolExecutor(sys.maxsize)  # With a limit, work that shares its own work could wait for ever.


def scratch(shape: int | tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
    """Small working room, padded: two cores that wrote to one cache line would slow each other."""
    size = shape if isinstance(shape, int) else math.prod(shape)
    return np.empty(size + 32, dtype)[16:-16].reshape(shape)
