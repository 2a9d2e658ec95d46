"""The lesson, executed from start to end."""

import json
import shutil
import sys

import pytest
from helpers import (
    PLAIN,
    create_archive,
    grade_files,
    read_archive,
    run_process,
    run_successfully,
    slow,
    write_file,
    write_files,
)

from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_notebook

pytestmark = [slow, pytest.mark.xdist_group("release")]
SOLVED = generate_notebook(Rubric(), PLAIN)
FIRST_CELL = "".join(json.loads(SOLVED)["cells"][1]["source"])


def execute_notebook(path):
    run_successfully(sys.executable, "-m", "jupyter", "execute", "--inplace", path, cwd=path.parent)
    return path.read_text("utf-8")


def test_the_untouched_notebook_runs_to_its_end(handout):
    text = execute_notebook((handout / "pca.ipynb").rename(handout / "My Copy (1).ipynb"))
    assert text.count("This cell needs your MyPCA") == 6


def test_the_solved_notebook_runs_from_a_renamed_and_repacked_zip(release, tmp_path):
    members = read_archive(release / "student.zip")
    repacked = create_archive({f"lab 4/{name}": data for name, data in members.items()})
    write_files(tmp_path, {"pca.ipynb": SOLVED, "lab (1).zip": repacked})
    text = execute_notebook(tmp_path / "pca.ipynb")
    assert (text.count("image/png"), text.count("<code>fit</code> passes all")) == (7, 1)
    assert grade_files({"pca.ipynb": text}).score == 100


@pytest.mark.parametrize("stored", ["3.0.0"], indirect=True)
def test_a_notebook_of_format_3_runs_with_this_releases_zip(release, stored):
    shutil.copy(release / "student.zip", stored)
    notebook = json.loads((stored / "pca.ipynb").read_bytes())
    next(c for c in notebook["cells"] if "class MyPCA" in "".join(c["source"]))["source"] = PLAIN
    text = execute_notebook(write_file(stored / "pca.ipynb", json.dumps(notebook)))
    assert text.count("image/png") == 7


def test_the_first_cell_finds_the_notebooks_directory_in_vs_code(handout):
    code = (
        f"__vsc_ipynb_file__ = {str(handout / 'pca.ipynb')!r}\n{FIRST_CELL}\nprint(lesson.__file__)"
    )
    assert str(handout) in run_successfully(sys.executable, "-c", code, cwd=handout.parent)


def test_the_first_cell_names_the_directory_for_the_zip(tmp_path):
    code = f"__vsc_ipynb_file__ = '/another/machine/pca.ipynb'\n{FIRST_CELL}"
    process = run_process(sys.executable, "-c", code, cwd=tmp_path)
    assert f"Put student.zip in {tmp_path}" in process.stderr
