"""The entry point of run_autograder: grades the submission and writes results.json."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pcalab.diagnosis.formatting import format_diagnosis
from pcalab.execution.sandbox_policy import WORKER_UID, detect_sandbox_policy, has_seccomp
from pcalab.grading.result import CheckResult, GradingResult, round_points
from pcalab.grading.rubric import read_rubric
from pcalab.grading.self_test import grade_with_self_test
from pcalab.integrations import RUBRIC_PATH
from pcalab.reporting.plain_text import (
    GRADER_ERROR_MESSAGE,
    format_report,
    format_table,
    format_total,
)
from pcalab.worker.config import SandboxPolicy

WORLD_WRITABLE_DIRECTORIES = "/tmp /var/tmp /var/crash /dev/shm /dev/mqueue /run/lock"
# Gradescope's format requires a score, so the text has to say that this 0 is not a mark.
GRADER_ERROR_RESULTS = {
    "score": 0,
    "output": GRADER_ERROR_MESSAGE,
    "output_format": "text",
    "extra_data": {"status": "grader-error"},
}


def main(root: Path) -> None:
    config = read_rubric(RUBRIC_PATH).config
    with prepare_sandbox(root) as policy:
        result = grade_with_self_test(root / "submission", config, policy)
    print(result.traceback, end="", file=sys.stderr)  # only staff see the output
    draft_path = root / "results" / "results.draft"
    draft_path.write_text(json.dumps(to_results_json(result), allow_nan=False, indent=1))
    draft_path.replace(draft_path.with_suffix(".json"))


def to_results_json(result: GradingResult) -> dict[str, Any]:
    """What the hidden cases show is in the last test alone, which is visible once published."""
    if result.status == "grader-error":
        return GRADER_ERROR_RESULTS
    public_result = result.exclude_hidden_results()
    hidden_diagnoses = [fault.diagnosis for fault in result.faults if fault.is_hidden]
    sections = [
        *map(format_diagnosis, hidden_diagnoses),
        format_table(result),
        format_total(result),
    ]
    hidden_test = {
        "name": "Lost on the hidden cases",
        "score": round_points(result.score - public_result.score),
        "max_score": 0,
        "status": "passed" if result.score == public_result.score else "failed",
        "output": "\n\n".join(sections),
        "visibility": "after_published",
    }
    return {
        "score": result.score,
        "output": format_report(public_result, includes_table=False),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"status": result.status},
        "tests": [*map(_to_test, public_result.scored_checks), hidden_test],
    }


def _to_test(check: CheckResult) -> dict[str, Any]:
    paragraphs = dict.fromkeys([f"{check.public.reason}.", check.public.message])
    return {
        "name": check.title,
        "score": check.score,
        "max_score": check.max_score,
        "status": "passed" if check.score == check.max_score else "failed",
        "output": "\n".join(paragraphs).strip(),
        "visibility": "visible",
        "tags": [check.id],
    }


@contextmanager
def prepare_sandbox(root: Path) -> Iterator[SandboxPolicy]:
    """Use Landlock if the kernel has it. Otherwise, file permissions restrict a separate user."""
    # On each run, because Gradescope recreates some of these paths.
    for path in root.iterdir():
        if path.name != "python" and not path.is_symlink():
            path.chmod(path.stat().st_mode & 0o700)
    if policy := detect_sandbox_policy():
        yield policy
        return
    if not has_seccomp() or os.geteuid() != 0:
        raise RuntimeError("student code cannot be sandboxed without seccomp, and Landlock or root")
    with ExitStack() as stack:
        for directory in WORLD_WRITABLE_DIRECTORIES.split():
            with suppress(OSError):  # absent, or mounted read-only
                stack.enter_context(_deny_worker_access(Path(directory)))
        yield SandboxPolicy("permissions", worker_uid=WORKER_UID)


@contextmanager
def _deny_worker_access(directory: Path) -> Iterator[None]:
    """Assign `directory` to the worker's group, with only the permission to traverse it."""
    original = directory.stat()
    os.chown(directory, -1, WORKER_UID)
    directory.chmod(original.st_mode & ~(stat.S_IRGRP | stat.S_IWGRP))
    try:
        yield
    finally:
        if original.st_gid != WORKER_UID:  # otherwise a concurrent run restores it
            directory.chmod(original.st_mode)
            os.chown(directory, -1, original.st_gid)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
