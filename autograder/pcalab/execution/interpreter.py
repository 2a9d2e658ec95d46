"""Starts a Python process for worker/startup.py. Has few imports, so that it can run first."""

import atexit
import os
import site
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1].resolve()
USES_FORK_SERVER = sys.platform == "linux"
BOOTSTRAP_CODE = """
import gc, sys
gc.disable()
sys.path[:] = [sys.argv[1], *filter(None, sys.path), *sys.argv[2:]]
import pcalab
del sys.path[0], sys.argv[1:]
from pcalab.worker.startup import main
main()
"""
WORKER_ENVIRONMENT = {
    "MPLBACKEND": "agg",
    "JOBLIB_MULTIPROCESSING": "0",
    "KMP_AFFINITY": "disabled",  # MKL's OpenMP aborts if sched_setaffinity is denied
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class InterpreterProcess:
    """Its standard input is a control socket if it is a fork server, and otherwise a pipe."""

    def __init__(self, is_sandboxed: bool) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="pcalab-", ignore_cleanup_errors=True)
        self.temp_directory = self._directory.name
        self.is_sandboxed = is_sandboxed
        names = INHERITED_VARIABLES if is_sandboxed else list(os.environ)
        environment = {name: os.environ[name] for name in names if name in os.environ}
        environment |= {"HOME": self.temp_directory, "TMPDIR": self.temp_directory}
        self.control_socket: socket.socket | None = None
        child_socket = None
        if USES_FORK_SERVER:
            self.control_socket, child_socket = socket.socketpair()
        # The real path, because the worker's user may be unable to follow a symlink to it.
        command = [os.path.realpath(sys.executable), "-S", "-c", BOOTSTRAP_CODE]
        self.process = subprocess.Popen(
            [*command, str(PACKAGE_DIRECTORY.parent), *get_library_paths()],
            stdin=child_socket.fileno() if child_socket else subprocess.PIPE,
            stdout=subprocess.DEVNULL if child_socket else subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.temp_directory,
            env=environment | WORKER_ENVIRONMENT,
            start_new_session=True,
        )
        if child_socket:
            child_socket.close()

    def close(self) -> str:
        """Kill the process, and return the end of its standard error."""
        self.process.kill()
        stderr = b""
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            stderr = self.process.communicate(timeout=5)[1]
        if self.control_socket:
            self.control_socket.close()
        with suppress(RecursionError):  # directories nested too deeply to remove
            self._directory.cleanup()
        return stderr[-10_000:].decode(errors="replace")


_prestarted_interpreters: list[InterpreterProcess] = []


def prestart_interpreter(is_sandboxed: bool) -> None:
    """Start an interpreter now, so that it imports NumPy in parallel with this process."""
    _prestarted_interpreters.append(InterpreterProcess(is_sandboxed))


@atexit.register
def close_prestarted_interpreters() -> None:
    while _prestarted_interpreters:
        _prestarted_interpreters.pop().close()


def acquire_interpreter(is_sandboxed: bool) -> InterpreterProcess:
    if _prestarted_interpreters and _prestarted_interpreters[-1].is_sandboxed == is_sandboxed:
        return _prestarted_interpreters.pop()
    return InterpreterProcess(is_sandboxed)


@cache
def get_library_paths() -> list[str]:
    """Return the real paths of the standard library and of the installed packages."""
    candidates = [*site.getsitepackages(), site.getusersitepackages()]
    for name in ("numpy", "msgspec"):
        spec = find_spec(name)
        if spec and spec.origin:
            candidates.append(str(Path(spec.origin).parents[1]))
    installed = [path for path in sys.path if path in candidates and os.path.isdir(path)]
    return list(map(os.path.realpath, [os.path.dirname(os.__file__), *installed]))
