"""Shortens the start and the exit of a process that runs the checks."""

import atexit
import gc
import os
import sys
from importlib import import_module


def configure_interpreter() -> None:
    """Call this before NumPy is imported."""
    # The arrays are tiny, and idle BLAS threads would spin on the other CPUs.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # imports create many objects, and almost no garbage
    atexit.register(gc.freeze)  # which skips the last collection


def import_shallowly(*names: str) -> None:
    """Import `names`, deferring their own imports, most of which pcalab never uses."""
    if sys.version_info >= (3, 15):
        import_module("numpy")
        sys.set_lazy_imports("all")
        try:
            for name in names:
                import_module(name)
        finally:
            sys.set_lazy_imports("normal")
