"""gradescope.zip, set up and run as Gradescope does it. This downloads packages."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from canaries import create_canary_submission, list_forbidden_operations
from helpers import (
    AGREEMENT_SAMPLES,
    CONFIG,
    PLAIN,
    SUBMISSIONS,
    WITHOUT_LANDLOCK,
    edit_steps,
    grade_files,
    needs_root,
    needs_sandbox,
    run_process,
    run_successfully,
    slow,
    write_files,
)

from pcalab.names import LIBRARY_MODULES

pytestmark = [slow, needs_sandbox, pytest.mark.xdist_group("gradescope")]


@pytest.fixture(scope="module")
def autograder(release):
    # Not under pytest's directory, which the worker's own user could not pass through.
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        root.chmod(0o755)
        shutil.unpack_archive(release / "gradescope.zip", root / "source")
        shutil.copy(root / "source" / "run_autograder", root)
        (root / "run_autograder").chmod(0o755)
        (root / "bin").mkdir()
        (root / "bin" / "python3").symlink_to("/usr/bin/python3")
        path = {"PATH": f"{root / 'bin'}:{os.environ['PATH']}"}
        run_successfully("bash", root / "source" / "setup.sh", env=os.environ | path)
        yield root


def submit_files(root, files, landlock=True):
    for name in ("submission", "results"):
        shutil.rmtree(root / name, ignore_errors=True)
        (root / name).mkdir()
    write_files(root / "submission", {"my_pca.py": files} if isinstance(files, str) else files)
    wrapper = [] if landlock else [sys.executable, "-c", WITHOUT_LANDLOCK]
    run_process(
        *wrapper, root / "run_autograder", cwd=root, env=os.environ | {"PCALAB_CANARY": "1"}
    )
    return json.loads((root / "results" / "results.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("name", [*AGREEMENT_SAMPLES, "files/cut_off.ipynb"])
def test_gradescope_agrees_with_check(name, autograder):
    files = {Path(name).name: (SUBMISSIONS / name).read_bytes()}
    expected, results = grade_files(files), submit_files(autograder, files)
    *checks, hidden_test = results["tests"]
    assert results["score"] == sum(test["score"] for test in results["tests"]) == expected.score
    assert (results["extra_data"]["status"], hidden_test["visibility"]) == (
        expected.status,
        "after_published",
    )
    assert [test["score"] for test in checks] == [check.score for check in expected.scored_checks]
    assert all(diagnosis.title in results["output"] for diagnosis in expected.diagnoses)


@pytest.mark.parametrize("name", ["python_315_syntax.py", "progress_bar.py"])
def test_new_syntax_and_allowed_libraries_earn_100(name, autograder):
    code = (SUBMISSIONS / "correct" / name).read_text()
    assert submit_files(autograder, code)["score"] == 100


def test_every_allowed_library_can_be_imported(autograder):
    modules = ", ".join(sorted(LIBRARY_MODULES))
    code = edit_steps(f"import {modules}", mean=f"{modules} ; self.mean = X.mean(0)")
    assert submit_files(autograder, code)["score"] == 100


def test_nothing_visible_depends_on_a_hidden_case(autograder):
    row_count = len(CONFIG.hidden_cases.special[-1].X_train)
    code = edit_steps(
        mean=f"assert len(X) != {row_count}, 'LE' + 'AK' ; self.mean = X.mean(axis=0)"
    )
    expected, results = submit_files(autograder, PLAIN), submit_files(autograder, code)
    assert results["score"] == sum(test["score"] for test in results["tests"]) < 100
    assert "LEAK" not in json.dumps(results)
    assert (results["output"], results["tests"][:-1]) == (
        expected["output"],
        expected["tests"][:-1],
    )


def test_a_broken_grader_reports_a_grader_error(autograder):
    path = autograder / "source" / "pcalab" / "scoring.py"
    moved_path = path.rename(path.with_suffix(".moved"))
    results = submit_files(autograder, PLAIN)
    moved_path.rename(path)
    assert results["extra_data"]["status"] == "grader-error"
    assert "not a mark" in results["output"]


@needs_root
def test_gradescope_needs_no_landlock(autograder, listener_port, other_process_id):
    before = os.stat("/tmp")
    canary = write_files(autograder, {"source/canary": "secret"}) / "source" / "canary"
    write_files(autograder, {"submission_metadata.json": "{}"})
    operations = list_forbidden_operations(canary, listener_port, other_process_id) | {
        "read the cases": f"open('{autograder}/source/pcalab/solutions/cases.py').read()",
        "read earlier results": f"open('{autograder}/submission_metadata.json').read()",
        "write the results": f"open('{autograder}/results/results.json', 'w')",
        "write to /tmp": f"open('/tmp/{autograder.name}-canary', 'w')",
    }
    for name, operation in operations.items():
        assert (
            submit_files(autograder, create_canary_submission(operation), landlock=False)["score"]
            == 100
        ), name
    # Landlock was really off: it would have hidden this. And libraries still load.
    assert (
        submit_files(autograder, create_canary_submission("os.listdir('/')"), landlock=False)[
            "score"
        ]
        < 100
    )
    scipy = (SUBMISSIONS / "right" / "scipy_svd.py").read_text()
    assert submit_files(autograder, scipy, landlock=False)["score"] == 100
    assert (os.stat("/tmp").st_mode, os.stat("/tmp").st_gid) == (before.st_mode, before.st_gid)


def test_the_built_solution_earns_full_marks(autograder, release):
    assert (
        submit_files(autograder, {"solution.py": (release / "solution.py").read_bytes()})["score"]
        == 100
    )


def test_nobody_loses_points_where_the_reference_fails(autograder):
    reference = autograder / "source" / "pcalab" / "solutions" / "reference.py"
    right = reference.read_text()
    reference.write_text(edit_steps(returns="return X"))
    results = submit_files(autograder, edit_steps(returns="return X"))
    reference.write_text(right)
    assert results["extra_data"]["status"] == "grader-error"
