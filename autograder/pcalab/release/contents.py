"""The contents of student.zip, gradescope.zip and otter.zip, by path."""

import json
import subprocess
import sys
import tempfile
import zipfile
from importlib.resources import files
from pathlib import Path

import yaml

from pcalab.diagnosis.public_data import FILE_NAME, PublicData
from pcalab.errors import UsageError
from pcalab.grading.public_data import encode_public_data
from pcalab.grading.rubric import Rubric
from pcalab.integrations import RUBRIC_FILE_NAME
from pcalab.integrations.gradescope import GRADER_ERROR_RESULTS
from pcalab.release.generate import generate_handout, generate_otter_tests

type Contents = dict[str, bytes]

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
# Glob patterns, by package. Students receive only what is listed here.
STUDENT_PATTERNS = {
    "pcalab": "__init__.py cases.py checks.py comparison.py data.py names.py startup.py",
    "pcalab.datasets": "*.py *.csv *.md",
    "pcalab.diagnosis": "*.py *.toml",
    "pcalab.student": "*.py templates/*",
}
GRADER_PATTERNS = STUDENT_PATTERNS | {
    "pcalab": "*.py */*.py",
    "pcalab.assignment": "__init__.py test_my_pca.py",
    "pcalab.solutions": "*.py *.toml",
}
HANDOUT_FILES = "conftest.py pytest.ini requirements.txt requirements-script.txt test_my_pca.py"


def collect_student_files(rubric: Rubric, data: PublicData) -> Contents:
    assignment = files("pcalab.assignment")
    static_files = {name: (assignment / name).read_bytes() for name in HANDOUT_FILES.split()}
    return generate_handout(rubric) | static_files | _collect_package(STUDENT_PATTERNS, data)


def collect_gradescope_files(rubric: Rubric, data: PublicData) -> Contents:
    contents = _collect_grader(rubric, data)
    for name in ("setup.sh", "run_autograder", "requirements.txt"):
        contents[name] = _read_template(name)
    contents["grader_error.json"] = json.dumps(GRADER_ERROR_RESULTS).encode()
    return contents


def collect_otter_files(rubric: Rubric, data: PublicData) -> Contents:
    inputs = _collect_grader(rubric, data) | generate_otter_tests(rubric, for_students=False)
    inputs["requirements.txt"] = _read_template("requirements.txt")
    inputs["otter_config.json"] = json.dumps({"show_hidden": True}).encode()
    with tempfile.TemporaryDirectory() as directory:
        for name, content in inputs.items():
            Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
            Path(directory, name).write_bytes(content)
        command = [sys.executable, "-m", "otter", "generate", "--python-version", "3.15", "pcalab"]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        if process.returncode:
            raise UsageError(f"otter generate failed:\n{process.stderr}")
        with zipfile.ZipFile(Path(directory, "autograder.zip")) as archive:
            contents = {name: archive.read(name) for name in archive.namelist()}
    return _install_jupyter_with_pip(contents)


def _install_jupyter_with_pip(contents: Contents) -> Contents:
    """conda-forge has no build of jupyter_server or nb_conda_kernels for Python 3.15."""
    environment = yaml.safe_load(contents["environment.yml"])
    [pip_entry] = [entry for entry in environment["dependencies"] if isinstance(entry, dict)]
    environment["dependencies"] = ["python=3.15", "python_abi=*=*_cp315", "pip", pip_entry]
    pip_entry["pip"].append("jupyter_server")
    lines = contents["setup.sh"].splitlines(keepends=True)
    return contents | {
        "environment.yml": yaml.safe_dump(environment).encode(),
        "setup.sh": b"".join(line for line in lines if b"nb_conda_kernels" not in line),
    }


def _collect_grader(rubric: Rubric, data: PublicData) -> Contents:
    rubric_file = {f"pcalab/integrations/{RUBRIC_FILE_NAME}": rubric.text.encode()}
    return _collect_package(GRADER_PATTERNS, data) | rubric_file


def _collect_package(patterns_by_package: dict[str, str], data: PublicData) -> Contents:
    contents = {f"pcalab/diagnosis/{FILE_NAME}": encode_public_data(data)}
    for package, patterns in patterns_by_package.items():
        directory, prefix = Path(str(files(package))), package.replace(".", "/")
        for pattern in patterns.split():
            for path in directory.glob(pattern):
                contents[f"{prefix}/{path.relative_to(directory).as_posix()}"] = path.read_bytes()
    return contents


def _read_template(name: str) -> bytes:
    """Read as text, because a checkout on Windows may have CRLF line endings."""
    return (TEMPLATE_DIRECTORY / name).read_text("utf-8").encode()
