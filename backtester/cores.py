"""Share a large pass between two cores. Compiled code and numpy do not hold Python's lock."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from operator import call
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
    with ThreadPoolExecutor(2) as cores:
        if len(parts) > 2:
            return list(cores.map(work, parts))
        second = cores.submit(work, parts[1])  # Working here spares starting another thread.
        return [work(parts[0]), second.result()]


def both(one: Callable[[], Answer], other: Callable[[], Answer], quotes: int) -> list[Answer]:
    """The answers to two jobs, which run side by side if they read many quotes."""
    return side_by_side(call, [one, other]) if is_worth_sharing(quotes) else [one(), other()]


def scratch(*shape: int, dtype: DTypeLike = float) -> NDArray[Any]:
    """Small working room, padded: two cores that wrote to one cache line would slow each other."""
    return np.empty(math.prod(shape) + 32, dtype)[16:-16].reshape(shape)
