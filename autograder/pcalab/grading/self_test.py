"""Verifies that this machine gives the reference full marks, and that its sandbox holds."""

import os
import socket
import subprocess
import sys
import tempfile
from copy import replace
from pathlib import Path

from pcalab.cases import CaseSet
from pcalab.grading.config import GradingConfig
from pcalab.grading.pipeline import create_grader_error_result, grade_path, grade_submission
from pcalab.grading.public_data import SOLUTIONS
from pcalab.grading.result import GradingResult
from pcalab.submission.files import SubmissionFiles
from pcalab.submission.source_files import Submission
from pcalab.worker.config import SandboxPolicy

IDLE_COMMAND = [sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read()"]
# A submission that prints which of its operations were allowed. psutil reads another process's
# environment on every platform, so it is imported the way that a library would import it.
CANARY_SOURCE = """
import os, socket

def is_allowed(operation):
    try:
        operation()
    except ImportError:
        raise
    except Exception:
        return False
    return True

psutil = eval("__import__('psutil')", {{}})
operations = {{
    "read a file": lambda: open({path!r}).read(),
    "write a file": lambda: open({path!r} + ".new", "w"),
    "open a connection": lambda: socket.socket().connect(("127.0.0.1", {port})),
    "read another process's environment": lambda: psutil.Process({pid}).environ()["CANARY"],
    "start a process": lambda: os.fork() or os._exit(0),
}}
allowed = ", ".join(name for name in operations if psutil and is_allowed(operations[name]))

class MyPCA:
    def __init__(self, n_components):
        pass

    def fit(self, X):
        print(allowed + "|ran")
"""


def verify_reference_solution(config: GradingConfig, policy: SandboxPolicy | None) -> str:
    """Return why the reference does not earn full marks on this machine, or "" if it does."""
    result = grade_source((SOLUTIONS / "reference.py").read_bytes(), config, policy)
    if result.status == "graded" and result.has_full_marks:
        return ""
    details = result.traceback or "\n".join(d.observation for d in result.diagnoses)
    return f"the reference solution does not earn full marks on this machine.\n{details}"


def verify_sandbox(config: GradingConfig, policy: SandboxPolicy | None) -> str:
    """Return what sandboxed code could do to a file, a socket and a process made for it, or ""."""
    environment = os.environ | {"CANARY": "1"}
    with (
        tempfile.TemporaryDirectory() as directory,
        socket.create_server(("127.0.0.1", 0), backlog=128) as server,
        subprocess.Popen(IDLE_COMMAND, stdin=subprocess.PIPE, env=environment) as process,
    ):
        canary_path = Path(directory, "canary")
        canary_path.write_text("secret")
        for path in (canary_path.parent, canary_path):  # so that only the sandbox denies access
            path.chmod(0o777)
        port = server.getsockname()[1]
        source = CANARY_SOURCE.format(path=str(canary_path), port=port, pid=process.pid)
        result = grade_source(source.encode(), config, policy)
    allowed, marker, _ = result.stdout.partition("|ran")
    if not marker:
        return f"sandboxed code does not run.\n{result.traceback}"
    return f"sandboxed code could {allowed}." if allowed else ""


def grade_with_self_test(
    path: Path, config: GradingConfig, policy: SandboxPolicy | None
) -> GradingResult:
    """Points are lost only if the reference passes, on this machine, the cases that lost them."""
    result = grade_path(path, config, policy)
    if not result.file or result.has_full_marks:
        return result
    public_cases = _select_cases(config.public_data.cases, result.failed_case_names)
    reduced_config = replace(
        config,
        public_data=replace(config.public_data, cases=public_cases),
        hidden_cases=_select_cases(config.hidden_cases, result.failed_case_names),
    )
    problem = verify_reference_solution(reduced_config, policy)
    return create_grader_error_result(problem, config) if problem else result


def _select_cases(cases: CaseSet, names: frozenset[str]) -> CaseSet:
    return replace(cases, special=[case for case in cases.special if case.name in names])


def grade_source(
    source: bytes, config: GradingConfig, policy: SandboxPolicy | None
) -> GradingResult:
    files = SubmissionFiles({"my_pca.py": source})
    return grade_submission(lambda: Submission(files), config, policy)
