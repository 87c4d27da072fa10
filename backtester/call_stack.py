"""Room on Python's call stack for code that calls deeply, as importing and compiling do."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_stack_room(function: Function) -> Function:
    """CPython maps and unmaps memory whenever a call crosses the end of a block of frames (its issue 142183).

    A frame this large gets a block of its own, with room for all that it calls.
    """
    function.__code__ = function.__code__.replace(co_stacksize=2**16)
    return function
