"""Times a worker's calls, and stops a worker that exceeds its time, memory or disk limit."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import psutil

from pcalab.execution.fork_server import WorkerConnection, kill_process_tree

POLL_INTERVAL_SECONDS = 0.02
KILL_GRACE_SECONDS = 0.2  # for an interrupted call to report its traceback
IDLE_TIMEOUT_FACTOR = 30  # times a call's timeout, for a worker whose state is unknown
STALL_TIMEOUT_SECONDS = 120  # wall-clock time past the timeout, after which a call is retried
MAX_DISK_BYTES = 64 * 2**20
BYTES_PER_DIRECTORY_ENTRY = 2**15  # bounds the number of empty files and directories
ExceededLimit = Literal["timeout", "memory", "disk"]


@dataclass(slots=True)
class CallTimer:
    """Charges one call for time spent computing or sleeping, but not for waiting for a CPU."""

    timeout_seconds: float
    charged_seconds: float = 0
    idle_seconds: float = 0  # outside Linux, where sleeping and waiting look the same

    @property
    def is_expired(self) -> bool:
        if self.idle_seconds > IDLE_TIMEOUT_FACTOR * self.timeout_seconds:
            return True
        return self.charged_seconds > self.timeout_seconds

    def add_interval(self, elapsed_seconds: float, cpu_seconds: float, status: str) -> None:
        # A long interval means that the watchdog was not scheduled either.
        elapsed_seconds = min(elapsed_seconds, 3 * POLL_INTERVAL_SECONDS)
        if not psutil.LINUX:
            self.charged_seconds += cpu_seconds
            self.idle_seconds += max(elapsed_seconds - cpu_seconds, 0)
        elif status == psutil.STATUS_SLEEPING:
            self.charged_seconds += max(elapsed_seconds, cpu_seconds)
        else:
            self.charged_seconds += cpu_seconds


class Watchdog(threading.Thread):
    def __init__(self, connection: WorkerConnection, memory_mb: int) -> None:
        super().__init__(daemon=True)
        self.timer: CallTimer | None = None  # of the call in progress
        self.exceeded_limit: ExceededLimit | None = None
        self._process = connection.process
        self._temp_directory = connection.temp_directory
        self._memory_bytes = memory_mb * 2**20
        self._stop_event = threading.Event()
        self._polled_timer: CallTimer | None = None
        self._call_start_time = self._poll_time = self._cpu_seconds = 0.0
        self._seconds_at_interrupt: float | None = None

    def run(self) -> None:
        with suppress(psutil.Error):  # the worker has exited, or cannot be monitored
            self.exceeded_limit = self._monitor_worker()
        if not self._stop_event.is_set():
            kill_process_tree(self._process)

    def stop(self) -> None:
        self._stop_event.set()
        self.join()

    def _monitor_worker(self) -> ExceededLimit | None:
        """Return the limit that the worker exceeded, or None if it exited, stalled or finished."""
        while not self._stop_event.wait(POLL_INTERVAL_SECONDS):
            status, timer = self._process.status(), self.timer
            if status == psutil.STATUS_ZOMBIE:
                break
            if self._process.memory_info().rss > self._memory_bytes:
                return "memory"
            if self._exceeds_disk_limit():
                return "disk"
            if timer is None:
                continue
            self._charge_interval(timer, status)
            if timer.is_expired and not self._interrupt_call(timer):
                return "timeout"
            wall_seconds = self._poll_time - self._call_start_time
            if psutil.LINUX and wall_seconds > timer.timeout_seconds + STALL_TIMEOUT_SECONDS:
                break
        return None

    def _charge_interval(self, timer: CallTimer, status: str) -> None:
        now, cpu_seconds = time.monotonic(), sum(self._process.cpu_times()[:2])
        if timer is self._polled_timer:
            timer.add_interval(now - self._poll_time, cpu_seconds - self._cpu_seconds, status)
        else:
            self._polled_timer, self._call_start_time = timer, now
            self._seconds_at_interrupt = None
        self._poll_time, self._cpu_seconds = now, cpu_seconds

    def _interrupt_call(self, timer: CallTimer) -> bool:
        """Signal the worker once, and return whether its grace period is still running."""
        seconds = timer.charged_seconds + timer.idle_seconds
        if self._seconds_at_interrupt is None:
            self._seconds_at_interrupt = seconds
            if sys.platform != "win32":
                self._process.send_signal(signal.SIGUSR1)
        return seconds <= self._seconds_at_interrupt + KILL_GRACE_SECONDS

    def _exceeds_disk_limit(self) -> bool:
        used_bytes, directories = 0, [self._temp_directory]
        with suppress(OSError):  # on Linux, count files that are deleted but still open
            open_files = map(os.stat, list(os.scandir(f"/proc/{self._process.pid}/fd")))
            used_bytes = sum(file.st_size for file in open_files if not file.st_nlink)
        while directories and used_bytes <= MAX_DISK_BYTES:
            try:
                for entry in list(os.scandir(directories.pop())):
                    used_bytes += entry.stat(follow_symlinks=False).st_size
                    used_bytes += BYTES_PER_DIRECTORY_ENTRY
                    if entry.is_dir(follow_symlinks=False):
                        directories.append(entry.path)
            except FileNotFoundError, NotADirectoryError:
                continue
            except OSError:  # an unreadable directory could hold any amount
                return True
        return used_bytes > MAX_DISK_BYTES
