"""Compile with numba, into a cache that can never serve stale code.

numba checks only the file that defines a function, so an edit to a helper or a constant elsewhere
would go unseen. Here the cached files are named by a hash of all that their module compiles in.
"""

import hashlib
import logging
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import typeof_impl
from platformdirs import user_cache_path

from backtester import compiler

Function = TypeVar("Function", bound=Callable[..., Any])
int64 = cast(Callable[[Any], int], np.int64)
"""For an argument that is a literal or a narrower integer, for which numba would compile its callee again."""
_OWN_PACKAGES = ("backtester", "odds_data")
_OWN_SOURCE = "".join(Path(file).read_text(encoding="utf-8") for file in (__file__, compiler.__file__))
"""It holds the compiler's options, which numba's cache does not look at."""
_USUAL = {
    **{"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True},
    **{"fastmath": False, "_nrt": True, "forceinline": False},
}
"""An option that is left unsaid would be inherited from whichever caller compiles a function first."""


def compiled(function: Function | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk. Use as `@compiled` or `@compiled(fastmath=True)`."""
    if function is None:
        return lambda function: compiled(function, **options)
    return Compiled(function, _fingerprint(function.__module__), options)


def lean(function: Function) -> Function:
    """`compiled`, inlined and without reference counting: faster, for a function that makes no arrays."""
    return cast(Function, compiled(function, _nrt=False, forceinline=True))


def specialise(template: Function, **helpers: Callable[..., Any]) -> Function:
    """Compile `template`, lean, with its global names bound to other compiled functions.

    A function passed as an argument would miss the disk cache, and could not be inlined.
    """
    function = FunctionType(template.__code__, {**template.__globals__, **helpers}, template.__name__)
    function.__qualname__ = "_".join([template.__name__, *(each.__name__ for each in helpers.values())])
    fingerprint = _digest(_fingerprint(template.__module__), *_describe(helpers))
    return cast(Function, Compiled(function, fingerprint, {"_nrt": False}))


def awaits_first_use(function: Any) -> bool:
    """Whether a compiled function has a cache, and is not yet in it."""
    dispatcher = function.for_python
    if dispatcher.signatures or not (folder := dispatcher.stats.cache_path):
        return False
    return not any(Path(folder).glob(f"*.{function.__qualname__}_{function.fingerprint}*"))


class Compiled:
    """A function that is compiled when first called, in one way for Python and another for compiled code."""

    def __init__(self, function: Callable[..., Any], fingerprint: str, options: dict[str, Any]) -> None:
        update_wrapper(self, function, updated=())
        self.function, self.fingerprint, self.options = function, fingerprint, _USUAL | options

    def __call__(self, *arguments: Any) -> Any:
        return self.for_python(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function, self.fingerprint, self.options)

    @cached_property
    def for_python(self) -> Any:
        function, dispatcher = self.function, self._dispatcher(no_cpython_wrapper=False, forceinline=False)
        with global_compiler_lock:
            name, folder = function.__qualname__, numba.config.CACHE_DIR
            function.__qualname__ = f"{name}_{self.fingerprint}"  # numba names its files by this.
            numba.config.CACHE_DIR = folder or str(user_cache_path("odds-backtester") / "compiled")
            with suppress(RuntimeError):  # With nowhere to write, every process compiles for itself.
                dispatcher._cache = _Cache(self)
            function.__qualname__, numba.config.CACHE_DIR = name, folder
        return dispatcher

    @cached_property
    def for_compiled_code(self) -> Any:
        """It is optimised, and cached, as a part of each caller."""
        return self._dispatcher(no_cpython_wrapper=True)

    def _dispatcher(self, **options: Any) -> Any:
        return numba.njit(pipeline_class=compiler.QuickCompiler, **self.options | options)(self.function)


@typeof_impl.register(Compiled)  # type: ignore[untyped-decorator]
def _type_in_compiled_code(function: Compiled, _: Any) -> Any:
    return numba.typeof(function.for_compiled_code)


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, owner: Compiled) -> None:
        super().__init__(owner.function)
        self.owner = owner

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Lean code runs without the compiler, whose loading would be a third of a short command."""
        if _is_lean_throughout(self.owner):
            context.refresh = lambda: None
        try:
            loaded = super().load_overload(signature, context)
        finally:
            vars(context).pop("refresh", None)
        if loaded is None:
            _announce()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # On a full disk the next process compiles for itself.
            super().save_overload(signature, compiled)


@cache
def _is_lean_throughout(caller: Compiled) -> bool:
    """Whether nothing that it calls makes arrays, which takes the runtime that the compiler brings."""
    function = caller.function
    names = function.__code__.co_names
    used = [function.__globals__.get(name) for name in names]
    used += [vars(each).get(name) for each in used if isinstance(each, ModuleType) for name in names]
    callees = [each for each in used if isinstance(each, Compiled) and each is not caller]
    return not caller.options["_nrt"] and all(map(_is_lean_throughout, callees))


@cache
def _announce() -> None:
    logging.getLogger("backtester").warning("Compiling for first use. Later runs start at once.")


@cache
def _fingerprint(module_name: str) -> str:
    module = sys.modules[module_name]
    source = Path(module.__file__ or "").read_text(encoding="utf-8")
    return _digest(_OWN_SOURCE, source, *_describe(vars(module)))


def _describe(names: Mapping[str, Any]) -> list[str]:
    """What numba may freeze into compiled code: other compiled functions, constants and layouts."""
    parts = []
    for name, value in names.items():
        if name.startswith("__"):
            continue
        if isinstance(value, Compiled):
            parts.append(value.function.__name__ + value.fingerprint)
        elif isinstance(value, ModuleType) and value.__name__.partition(".")[0] in _OWN_PACKAGES:
            parts.append(_fingerprint(value.__name__))
        elif isinstance(value, np.ndarray):
            parts.append(value.tobytes().hex())
        elif _is_constant(value):
            parts.append(repr(value))
        elif isinstance(value, type) and issubclass(value, tuple):
            parts.append(value.__module__ + repr(getattr(value, "_fields", ())))
    return parts


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(_is_constant(each) for each in value)
    return isinstance(value, int | float | str | np.generic | np.dtype)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]
