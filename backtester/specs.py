"""Turn `name:key=value` and `file.py:Class:key=value` into models and strategies."""

import hashlib
import re
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from backtester.plugin import Plugin, failure
from odds_data.errors import InputError, unknown_name

Kind = Literal["model", "strategy"]
_GROUPS: dict[Kind, str] = {"model": "backtester.models", "strategy": "backtester.strategies"}
_SPEC = re.compile(r"(?P<name>[^=]*?\.py:\w+|[^:]*)(?::(?P<parameters>.*))?", re.DOTALL)
_USER_MODULE = "backtester_user_"
MAX_NESTING = 20


@cache
def registry(kind: Kind) -> dict[str, EntryPoint]:
    """Built-in and third-party plug-ins, by name."""
    return {entry.name: entry for entry in entry_points(group=_GROUPS[kind])}


def name_of(plugin: type) -> str:
    """The name under which a class is registered, else `file.py:Class`, else `Class`."""
    target = f"{plugin.__module__}:{plugin.__qualname__}"
    for kind in _GROUPS:
        for name, entry in registry(kind).items():
            if entry.value == target:
                return name
    if plugin.__module__.startswith(_USER_MODULE):
        return f"{sys.modules[plugin.__module__].__file__}:{plugin.__name__}"
    return plugin.__name__


def split(text: str, separator: str) -> list[str]:
    """Split at separators outside parentheses, and unwrap a part that is wholly inside a pair."""
    parts, depth, start = [], 0, 0
    for position, character in enumerate(text + separator):
        depth += (character == "(") - (character == ")")
        if not 0 <= depth <= MAX_NESTING:
            break
        if character == separator and depth == 0:
            parts.append(text[start:position].strip())
            start = position + 1
    if depth:
        raise InputError(f"The parentheses in '{text[:80]}' do not pair up, or nest over {MAX_NESTING} deep.")
    return [part[1:-1] if part.startswith("(") and part.endswith(")") else part for part in parts if part]


def parse(spec: str) -> tuple[str, dict[str, str]]:
    """A spec's name and its parameters, still as text."""
    found = _SPEC.fullmatch(spec.strip())
    assert found
    parameters: dict[str, str] = {}
    for pair in split(found["parameters"] or "", ","):
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in parameters:
            raise InputError(f"In '{spec}', '{pair}' should be key=value, each key once. Join a list with +.")
        parameters[key] = value.strip()
    return found["name"], parameters


def find_class(name: str, kind: Kind) -> type:
    if ".py:" in name:
        file, _, class_name = name.rpartition(":")
        classes = {key: value for key, value in vars(_execute(file)).items() if isinstance(value, type)}
        if class_name not in classes:
            own = [key for key, value in classes.items() if value.__module__.startswith(_USER_MODULE)]
            raise unknown_name(f"class in {file}", class_name, own)
        return classes[class_name]
    if name.endswith(".py"):
        raise InputError(f"Name the class in {name}, like {name}:MyClass.")
    if name.lower() not in registry(kind):
        raise unknown_name(kind, name, registry(kind))
    return registry(kind)[name.lower()].load()


def build(spec: Any, kind: Kind) -> Any:
    """The object that a spec or a class stands for. Any other object is returned as it is."""
    parameters: dict[str, str] = {}
    if isinstance(spec, type):
        plugin, name = spec, spec.__name__
    elif isinstance(spec, str):
        name, parameters = parse(spec)
        plugin = find_class(name, kind)
    elif isinstance(spec, dict):
        raise InputError(f"Only sweep takes a table of a {kind}'s parameters. Write it like name:key=value.")
    else:
        return spec
    try:
        if issubclass(plugin, Plugin):
            return plugin(**parameters)
        return plugin(**{key: _literal(value) for key, value in parameters.items()})
    except InputError:
        raise
    except Exception as error:
        raise failure(f"The {kind} {name}", "to start", error) from error


def _literal(text: str) -> Any:
    """A value for a class that declares no types."""
    if re.fullmatch(r"[+-]?\d+", text):
        return int(text)
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _execute(file: str) -> ModuleType:
    """Run a user's file anew, so that no module or class state passes from one replay to the next."""
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{file}: no such file.")
    folder = str(path.resolve().parent)
    module = ModuleType(_USER_MODULE + hashlib.sha256(str(path.resolve()).encode()).hexdigest()[:12])
    module.__file__ = file
    sys.modules[module.__name__] = module
    if folder not in sys.path:
        sys.path.append(folder)  # The file may import its neighbours.
    try:
        exec(compile(path.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise failure(file, "to load", error) from error
    return module
