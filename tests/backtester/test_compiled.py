import errno
import os
import subprocess
import sys

import numba
from numba.core.caching import IndexDataCacheFile

from backtester.compiled import lean

HELPER = """
from backtester.compiled import lean

OFFSET = {offset}

@lean
def factor():
    return {factor}
"""
USER = """
from backtester.compiled import lean
from helper import OFFSET, factor

@lean
def answer():
    return 10 * factor() + OFFSET
"""
ALLOCATING = """
import numpy as np
from backtester.compiled import compiled, lean

@compiled
def length(count):
    return len(np.empty(count))

@lean
def total(count):
    return length(count)
"""


def test_an_edit_in_another_file_never_runs_stale_code(tmp_path):
    (tmp_path / "user.py").write_text(USER)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def answer(factor, offset):
        (tmp_path / "helper.py").write_text(HELPER.format(factor=factor, offset=offset))
        program = "import user; print(user.answer(), len(user.answer.for_python.stats.cache_hits))"
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True)
        return *done.stdout.split(), done.stderr.count("Compiling")

    assert answer(1, 0) == ("10", "0", 1)
    assert answer(1, 0) == ("10", "1", 0)
    assert answer(2, 0) == ("20", "0", 1)
    assert answer(2, 3) == ("23", "0", 1)
    assert not list(tmp_path.glob("__pycache__/*.nbi"))


def test_lean_code_that_calls_code_which_makes_arrays_loads_from_the_cache(tmp_path):
    (tmp_path / "user.py").write_text(ALLOCATING)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [
        sys.executable,
        "-c",
        "import user; print(user.total(5), len(user.total.for_python.stats.cache_hits))",
    ]
    outputs = [subprocess.check_output(command, cwd=tmp_path, env=environment).split() for _ in range(2)]
    assert outputs == [[b"5", b"0"], [b"5", b"1"]]


def test_code_runs_although_it_cannot_be_saved(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(IndexDataCacheFile, "save", full_disk)
    assert lean(lambda value: value + 1)(1) == 2
