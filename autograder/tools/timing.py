"""Measures commands relative to the floor: the core time of `python -c "import numpy"`."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from pcalab.batch.process_pool import count_processes

type Command = Sequence[str | Path]


def run_command(command: Command, directory: Path | None = None, **variables: str) -> str:
    environment = os.environ | variables
    process = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True
    )
    is_low_score = process.returncode == 1 and re.search("FAILURES|Score", process.stdout)
    if process.returncode and not is_low_score:
        raise RuntimeError(f"{command} failed:\n{process.stdout}{process.stderr}")
    return process.stdout


def time_command(command: Command, directory: Path | None = None, repeat_count: int = 1) -> float:
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        run_command(command, directory)
        durations.append(time.perf_counter() - start)
    return median(durations)


def measure_core_time[Item](function: Callable[[Item], object], items: Sequence[Item]) -> float:
    """Return the core time for each of `items`, with as many running as the grader would run."""
    start = time.perf_counter()
    with ThreadPoolExecutor(count_processes()) as pool:
        list(pool.map(function, items))
    return (time.perf_counter() - start) * count_processes() / len(items)


def measure_peak_memory(command: Command) -> float:
    """Return the sampled peak of all of its processes in MB, with shared pages counted once."""
    peak_bytes = 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(p.memory_full_info().pss for p in processes))
            time.sleep(0.02)
    return peak_bytes / 2**20


def measure_floor() -> float:
    command = sys.executable, "-c", "import numpy"
    return measure_core_time(lambda _: run_command(command, OPENBLAS_NUM_THREADS="1"), range(30))


def print_ratio(name: str, measure: Callable[[], float], repeat_count: int = 1) -> None:
    """The floor varies with the machine's load, so it is measured before and after each run."""
    floors, durations, ratios = [measure_floor()], [], []
    for _ in range(repeat_count):
        durations.append(measure())
        floors.append(measure_floor())
        ratios.append(2 * durations[-1] / (floors[-1] + floors[-2]))
    figures = f"{median(durations):8.3f} s{median(floors):8.3f} s{median(ratios):8.2f} x"
    print(f"{name:<52}{figures}", flush=True)
