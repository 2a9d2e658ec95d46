import csv
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

import pytest

from pcalab import cli
from pcalab.execution.sandbox_policy import detect_sandbox_policy
from pcalab.grading.pipeline import grade_submission
from pcalab.grading.rubric import Rubric
from pcalab.reporting.json_report import to_json
from pcalab.submission.files import FileEntry, read_entries
from pcalab.submission.source_files import Submission

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "solutions" / "samples"
SUBMISSIONS = ROOT / "tests" / "submissions"
CONFIG = Rubric().config
# Touching 500 MB for the first time can take seconds of CPU on a virtual machine.
LONG_TIMEOUT_CONFIG = Rubric("r", "[limits]\nseconds = 30").config
POLICY = detect_sandbox_policy()
PLAIN = (SUBMISSIONS / "right" / "plain.py").read_text()
SKELETON = (ROOT / "assignment" / "my_pca.py").read_text()
K = "self.n_components"
# Correct, incorrect and untidy work, on which every interface has to agree.
AGREEMENT_SAMPLES = [
    "right/covariance_eig_complex.py",
    "wrong/two_mistakes.py",
    "slip/class_called_pca.py",
    "wrong/wraps_sklearn.py",
    "files/syntax_error_in_class.ipynb",
    "messy/old_attempt_below.ipynb",
]
STEP_LINE_NUMBERS = {
    "mean": 11,
    "center": 12,
    "svd": 13,
    "select": 14,
    "recenter": 17,
    "project": 18,
    "returns": 19,
}
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
IS_ROOT = sys.platform == "linux" and os.geteuid() == 0
# Runs a command on a kernel that appears to have no Landlock.
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp as seccomp
rules = seccomp.SyscallFilter(seccomp.ALLOW)
rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""

slow = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and signals")
needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root, on Linux")
needs_browser = pytest.mark.skipif(not (BROWSER or os.environ.get("CI")), reason="needs Chromium")
needs_sandbox = pytest.mark.skipif(
    sys.platform != "linux" or not POLICY, reason="needs Landlock and seccomp"
)


def create_param(value, is_slow, **options):
    return pytest.param(value, marks=slow if is_slow else (), **options)


def edit_steps(above="", below="", **steps):
    """Return the plain solution with the lines of `steps` replaced. ` ; ` starts a new line."""
    lines = PLAIN.split("\n")
    for step, code in steps.items():
        lines[STEP_LINE_NUMBERS[step] - 1] = " " * 8 + code.replace(" ; ", "\n" + " " * 8)
    lines[1] = above
    return "\n".join(lines) + below


def create_notebook(*sources):
    fields = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [fields | {"source": source} for source in sources]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells})


def to_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def create_archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_archive(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(to_bytes(content))
    return directory


def write_file(path, content):
    return write_files(path.parent, {path.name: content}) / path.name


def read_rows(directory, name="grades.csv", key="id"):
    with open(directory / name, encoding="utf-8-sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def read_outputs(directory):
    """Return the contents of every file in a results directory, except its temporary ones."""
    paths = [path.relative_to(directory) for path in directory.rglob("*") if path.is_file()]
    kept = [path for path in paths if not {".pcalab-lock", ".pcalab-staging"} & set(path.parts)]
    return {path.as_posix(): (directory / path).read_bytes() for path in kept}


def create_submission(files):
    files = {"my_pca.py": files} if isinstance(files, str | bytes) else files
    entries = [FileEntry(n, len(c), lambda c=c: to_bytes(c)) for n, c in files.items()]
    return Submission(read_entries(entries))


def grade_files(files, config=CONFIG, policy=POLICY):
    """Grade a script, or a dictionary of files, as `pcalab check` does."""
    result = grade_submission(lambda: create_submission(files), config, policy)
    assert result.status != "grader-error", result.traceback
    return result


def create_config(**points):
    changes = {name.replace("_", "-"): value for name, value in points.items()}
    return replace(CONFIG, points=CONFIG.points | changes)


def get_cause_ids(result):
    return [diagnosis.id for diagnosis in result.diagnoses]


def get_quoted_code(result):
    return ["\n".join(line.code for line in d.lines) or None for d in result.diagnoses]


def get_line_numbers(result):
    return [[line.number for line in diagnosis.lines] for diagnosis in result.diagnoses]


def get_feedback_text(result):
    diagnoses = to_json(result)["diagnoses"]
    return " ".join(f"{d['message']} {d['where']} {d['code']}" for d in diagnoses)


def get_lost_check_ids(result):
    return {check.id for check in result.checks if check.score < check.max_score}


def run_cli(*arguments):
    """Run pcalab in this process. Returns the exit status and everything that it printed."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        status = cli.run_arguments(list(map(str, arguments)))
    return status, output.getvalue()


def run_grade(*arguments):
    return run_cli("grade", *arguments, "--unconfined")


def run_process(*command, **options):
    options = {"encoding": "utf-8", "errors": "replace", "timeout": 900} | options
    return subprocess.run(list(map(str, command)), capture_output=True, **options)


def run_pcalab(*arguments, **options):
    return run_process(sys.executable, "-m", "pcalab", *arguments, **options)


def run_successfully(*command, **options):
    process = run_process(*command, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def install_packages(venv, *requirements):
    """Create the virtual environment `venv` if it is absent, and return its script directory."""
    scripts = venv / ("Scripts" if os.name == "nt" else "bin")
    if not venv.exists():
        run_successfully(sys.executable, "-m", "venv", "--without-pip", venv)
    command = sys.executable, "-m", "uv", "pip", "install", "--python", scripts / "python"
    run_successfully(*command, *requirements, env=os.environ | {"UV_SYSTEM_CERTS": "1"})
    return scripts
