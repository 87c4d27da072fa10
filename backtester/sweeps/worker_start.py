"""The first thing that a local worker runs. It imports little, so that it runs before a likely Ctrl-C."""

import gc
import signal
import sys
from importlib import import_module


def start_worker() -> None:
    """Interrupts and standard output are the parent's. What the imports make is not worth collecting."""
    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    import_module("backtester.sweeps.tasks")
    gc.freeze()
    gc.enable()
