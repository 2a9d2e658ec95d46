import os
import shutil
import socket
import subprocess
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from helpers import ROOT, run_successfully
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    run_successfully(sys.executable, "-m", "pcalab", "build", directory)
    return directory


@pytest.fixture
def handout(release, tmp_path):
    shutil.unpack_archive(release / "student.zip", tmp_path)
    return tmp_path


@pytest.fixture(params=sorted(path.stem for path in (ROOT / "tests" / "stored").glob("*.zip")))
def stored(request, tmp_path):
    """What a release wrote: results directories with their class, a rubric and the handout."""
    shutil.unpack_archive(ROOT / "tests" / "stored" / f"{request.param}.zip", tmp_path / "stored")
    return tmp_path / "stored"


@pytest.fixture
def listener_port():
    with socket.create_server(("127.0.0.1", 0), backlog=512) as server:
        yield server.getsockname()[1]


@pytest.fixture
def other_process_id():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process.pid
        process.kill()
