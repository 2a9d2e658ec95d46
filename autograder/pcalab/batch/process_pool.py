"""Grades submissions in parallel, with one process and one worker for each CPU."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from multiprocessing.sharedctypes import Synchronized

import pebble

from pcalab.batch.student_results import StudentResult, hash_submission
from pcalab.execution.fork_server import close_fork_servers
from pcalab.grading.config import GradingConfig
from pcalab.grading.pipeline import create_grader_error_result, grade_submission
from pcalab.grading.result import GradingResult
from pcalab.grading.rubric import find_rubric_stamps
from pcalab.lms.students import Student
from pcalab.submission.files import SubmissionFiles, read_entries
from pcalab.submission.source_files import Submission
from pcalab.worker.config import SandboxPolicy

QUEUED_PER_PROCESS = 16  # Pebble's scheduler sleeps whenever its queue is empty
MAX_QUEUED_BYTES = 50 * 2**20
MAX_PROCESSES = 60  # Windows cannot wait for more
_settings: tuple[GradingConfig, SandboxPolicy | None]  # set in each process of the pool


def count_processes() -> int:
    return min(os.process_cpu_count() or 1, MAX_PROCESSES)


def grade_students(
    students: list[Student], config: GradingConfig, policy: SandboxPolicy | None
) -> Generator[StudentResult]:
    """Yield each student's result as it is completed."""
    close_fork_servers()  # or the pool's processes would share them
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    process_count = min(count_processes(), len(students))
    arguments = config, policy, context.Value("i")
    pebble.CONSTS.sleep_unit = 0.02  # of its threads, which delays the start and the end
    pool = pebble.ProcessPool(process_count, 0, _initialize_process, arguments, context)
    waiting = deque(students)
    running: dict[Future[GradingResult], tuple[Student, str, set[str]]] = {}
    try:
        while waiting or running:
            while waiting and _has_capacity([task[0] for task in running.values()], process_count):
                student = waiting.popleft()
                files = read_entries(student.entries, is_single_file=len(student.entries) == 1)
                future: Future[GradingResult] = pool.schedule(_grade_files, [files])
                running[future] = (
                    student,
                    hash_submission(student, files),
                    find_rubric_stamps(files),
                )
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if error := future.exception():  # its process died, and the pool starts another
                    result = create_grader_error_result(repr(error), config)
                else:
                    result = future.result()
                student, submission_hash, stamps = running.pop(future)
                yield StudentResult(
                    student, result, student.name, student.is_late, submission_hash, stamps
                )
    finally:
        pool.stop()
        pool.join()


def _has_capacity(queued: list[Student], process_count: int) -> bool:
    queued_bytes = sum(entry.size for student in queued for entry in student.entries)
    max_count = QUEUED_PER_PROCESS if queued_bytes < MAX_QUEUED_BYTES else 1
    return len(queued) <= max_count * process_count


def _initialize_process(
    config: GradingConfig, policy: SandboxPolicy | None, started_count: Synchronized[int]
) -> None:
    global _settings
    _settings = config, policy
    if sys.platform == "linux":
        # This process and its worker alternate, which is fastest on a single CPU.
        cpus = sorted(os.sched_getaffinity(0))
        with started_count.get_lock(), suppress(OSError):
            started_count.value += 1
            os.sched_setaffinity(0, {cpus[started_count.value % len(cpus)]})
    threading.Thread(target=_terminate_with_parent, daemon=True).start()


def _terminate_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _grade_files(files: SubmissionFiles) -> GradingResult:
    return grade_submission(lambda: Submission(files), *_settings)
