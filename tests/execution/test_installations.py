"""The sandbox holds, and correct work earns 100, however Python was installed."""

import os
import shutil
import site
import sys
import tempfile
from pathlib import Path

import pytest
from canaries import create_canary_submission
from helpers import (
    PLAIN,
    SUBMISSIONS,
    install_packages,
    needs_root,
    needs_sandbox,
    read_rows,
    run_process,
    run_successfully,
    slow,
    write_files,
)

from pcalab.execution.interpreter import PACKAGE_DIRECTORY

pytestmark = [slow, needs_sandbox]
SITE_PACKAGES = Path(site.getsitepackages()[0])
START_WORKER_WITHOUT_LANDLOCK = """
from pcalab.execution.fork_server import start_worker
from pcalab.worker.config import SandboxPolicy, WorkerConfig
with start_worker(WorkerConfig(SandboxPolicy("permissions", worker_uid=61327), 512, (), ())):
    pass
"""


@pytest.fixture
def directory():
    """Not under pytest's own directory, which the worker's user cannot traverse."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def create_venv(path, python=sys.executable):
    """Return its site-packages, which finds this environment's packages after its own."""
    run_successfully(python, "-m", "venv", "--without-pip", path)
    [packages] = path.glob("lib/*/site-packages")
    line = f"import site; site.addsitedir({str(SITE_PACKAGES)!r})\n"
    return write_files(packages, {"parent.pth": line})


def assert_class_is_graded_in_the_sandbox(venv):
    canary = create_canary_submission(f"open({str(PACKAGE_DIRECTORY / 'scoring.py')!r}).read()")
    source = write_files(venv / "class", {"plain.py": PLAIN, "canary.py": canary})
    run_successfully(
        venv / "bin" / "python", "-m", "pcalab", "grade", source, "--out", venv / "out"
    )
    assert [row["score"] for row in read_rows(venv / "out").values()] == ["100", "100"]


def copy_numpy(destination, **options):
    for path in SITE_PACKAGES.glob("numpy*"):
        shutil.copytree(path, destination / path.name, **options)


def test_an_interpreter_behind_a_symlink_in_a_private_directory(directory):
    (directory / "private").mkdir(0o700)
    (directory / "private" / "python").symlink_to(os.path.realpath(sys.base_prefix))
    create_venv(directory / "venv", directory / "private" / "python" / "bin" / "python3")
    assert_class_is_graded_in_the_sandbox(directory / "venv")


def test_a_library_that_was_installed_with_umask_077(directory):
    packages = create_venv(directory / "venv")
    copy_numpy(packages)
    run_successfully("chmod", "-R", "go-rwx", *packages.glob("numpy*"))
    assert_class_is_graded_in_the_sandbox(directory / "venv")


def test_libraries_that_uv_linked_from_a_private_cache(directory):
    packages = create_venv(directory / "venv")
    (directory / "cache").mkdir(0o700)
    options = "--link-mode", "symlink", "--cache-dir", directory / "cache"
    install_packages(directory / "venv", "numpy", "scipy", *options)
    assert (packages / "numpy" / "__init__.py").is_symlink()
    assert_class_is_graded_in_the_sandbox(directory / "venv")
    command = directory / "venv" / "bin" / "python", "-m", "pcalab", "check"
    run_successfully(*command, SUBMISSIONS / "right" / "scipy_svd.py")


@needs_root
def test_without_landlock_an_unreadable_library_is_named_and_root_is_not_used(directory):
    packages = create_venv(directory / "venv")
    copy_numpy(packages)
    (packages / "numpy").chmod(0o700)
    process = run_process(
        directory / "venv" / "bin" / "python", "-c", START_WORKER_WITHOUT_LANDLOCK
    )
    assert f"Permission denied: '{packages}" in process.stderr
