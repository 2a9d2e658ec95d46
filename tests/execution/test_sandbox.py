"""Each guard stops student code, and the same code gets through when the guard is off."""

import re
from pathlib import Path

import pytest
from canaries import create_canary_submission, list_forbidden_operations
from helpers import (
    CONFIG,
    PLAIN,
    POLICY,
    edit_steps,
    get_feedback_text,
    grade_files,
    needs_sandbox,
    read_rows,
    run_cli,
    run_grade,
    slow,
    write_file,
    write_files,
)

from pcalab import cli
from pcalab.batch import run
from pcalab.execution import fork_server, interpreter
from pcalab.execution.sandbox_policy import iter_read_rules
from pcalab.grading import self_test
from pcalab.grading.public_data import SOLUTIONS
from pcalab.worker.config import SandboxPolicy
from pcalab.worker.macos import build_profile

PUBLIC_DATA_PATH = interpreter.PACKAGE_DIRECTORY / "diagnosis" / "public_data.json"


@slow
@needs_sandbox
@pytest.mark.parametrize("name", list_forbidden_operations(Path("canary"), 0, 0))
def test_the_guard_holds_and_is_needed(
    name, tmp_path, listener_port, other_process_id, monkeypatch
):
    monkeypatch.setenv("PCALAB_CANARY", "1")
    fork_server.close_fork_servers()  # so that the next one inherits it, if it may
    canary = write_files(tmp_path, {"canary": "secret"}) / "canary"
    code = create_canary_submission(
        list_forbidden_operations(canary, listener_port, other_process_id)[name]
    )
    assert grade_files(code).score == 100
    assert (canary.read_text(), list(tmp_path.iterdir())) == ("secret", [canary])
    assert grade_files(code, policy=None).score < 100


@needs_sandbox
@pytest.mark.parametrize(
    "answers",
    [PUBLIC_DATA_PATH, SOLUTIONS / "cases.py", SOLUTIONS / "reference.py"],
    ids=lambda path: path.name,
)
def test_the_answers_cannot_be_read(answers):
    code = create_canary_submission(f"open({str(answers)!r}).read()")
    assert grade_files(code, policy=None).score < grade_files(code).score == 100


def test_a_pcalab_among_the_installed_packages_is_left_out(tmp_path):
    write_files(tmp_path, {"site/numpy/a.py": "", "site/pcalab/a.py": "", "site/six.py": ""})
    rules = iter_read_rules(str(tmp_path / "site"), {str(tmp_path / "site" / "pcalab")})
    expected = {"site": "listing", "numpy": "directory", "six.py": "file"}
    assert {Path(path).name: kind for kind, path in rules} == expected


@needs_sandbox
def test_the_temporary_directory_and_threads_work():
    work = "open('notes', 'w').close(); os.remove('notes'); t = Thread(); t.start(); t.join()"
    code = edit_steps(
        "import os\nfrom threading import Thread", returns=f"{work} ; return X_projected"
    )
    assert grade_files(code).score == 100


def test_without_a_sandbox_check_runs_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "detect_sandbox_policy", lambda: None)
    status, output = run_cli("check", write_file(tmp_path / "a.py", PLAIN))
    assert (status, "no sandbox" in output) == (0, True)


@slow
def test_without_a_sandbox_grade_needs_the_flag_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "detect_sandbox_policy", lambda: None)
    arguments = write_files(tmp_path / "class", {"ana.py": PLAIN}), "--out", tmp_path / "out"
    status, output = run_cli("grade", *arguments)
    assert (status, "WSL" in output, (tmp_path / "out").exists()) == (2, True, False)
    assert "without a sandbox" in run_grade(*arguments)[1]
    assert "without a sandbox" in (tmp_path / "out" / "report.html").read_text("utf-8")


@slow
@needs_sandbox
def test_unconfined_still_uses_a_sandbox_that_holds(tmp_path):
    code = create_canary_submission(f"open({str(PUBLIC_DATA_PATH)!r}).read()")
    output = run_grade(
        write_files(tmp_path / "class", {"ana.py": code}), "--out", tmp_path / "out"
    )[1]
    assert (read_rows(tmp_path / "out")["ana"]["score"], "sandbox" in output) == ("100", False)


@needs_sandbox
def test_one_worker_leaves_nothing_for_the_next():
    leaves = "open('left', 'w').close() ; np.left = 1 ; return X_projected"
    assert grade_files(edit_steps(returns=leaves)).score == 100
    for trace in ("open('left')", "int(getattr(np, 'left', 'absent'))"):
        assert grade_files(edit_steps(returns="np.left = 1 ; return X_projected")).score == 100
        assert grade_files(create_canary_submission(trace)).score == 100


@needs_sandbox
def test_a_temporary_directory_that_was_emptied_again_tells_the_next_worker_nothing():
    probe = edit_steps(
        "import os", returns="s = os.stat('.') ; raise ValueError(s.st_size, s.st_mtime)"
    )
    fill_and_empty = (
        "for n in range(400): open(f'{n:099}', 'w').close() ; for n in os.listdir(): os.remove(n)"
    )
    before = get_feedback_text(grade_files(probe))
    assert (
        grade_files(edit_steps("import os", mean=f"{fill_and_empty} ; self.mean = X.mean(0)")).score
        == 100
    )
    assert get_feedback_text(grade_files(probe)) == before


@needs_sandbox
def test_a_worker_holds_only_its_two_pipes():
    kinds = "sorted(stat.S_IFMT(os.fstat(n).st_mode) for n in range(256) if is_open(n))"
    is_open = "def is_open(n):\n    try: return os.fstat(n)\n    except OSError: pass"
    check = f"assert [k for k in {kinds} if k != stat.S_IFCHR] == [stat.S_IFIFO] * 2"
    assert (
        grade_files(
            edit_steps(f"import os, stat\n{is_open}", returns=f"{check} ; return X_projected")
        ).score
        == 100
    )


@needs_sandbox
def test_the_canary_reports_what_is_allowed():
    assert self_test.verify_sandbox(CONFIG, POLICY) == ""
    everything = "a file, open a connection, read another process's environment, start a process."
    assert everything in self_test.verify_sandbox(CONFIG, None)


@needs_sandbox
def test_a_class_is_refused_if_the_sandbox_does_not_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "detect_sandbox_policy", lambda: SandboxPolicy("permissions"))
    source = write_files(tmp_path / "class", {"ana.py": PLAIN})
    status, output = run_cli("grade", source, "--out", tmp_path / "out")
    assert (status, "could read a file, write a file" in output) == (2, True)


@slow
def test_nobody_is_graded_if_the_reference_fails(tmp_path, monkeypatch):
    broken = "import numpy, os; numpy.linalg.svd = lambda *a, **k: os.abort()\nmain()"
    code = interpreter.BOOTSTRAP_CODE.replace("main()", broken)
    monkeypatch.setattr(interpreter, "BOOTSTRAP_CODE", code)
    fork_server.close_fork_servers()
    try:
        source = write_files(tmp_path / "class", {"ana.py": PLAIN})
        assert self_test.grade_with_self_test(source, CONFIG, None).status == "grader-error"
        status, output = run_grade(source, "--out", tmp_path / "out")
    finally:
        fork_server.close_fork_servers()
    assert (status, "nobody was marked" in output, (tmp_path / "out").exists()) == (2, True, False)


def test_a_machine_fault_on_one_case_is_a_grader_error(tmp_path, monkeypatch):
    broken = "import numpy; svd = numpy.linalg.svd\n"
    broken += "numpy.linalg.svd = lambda X, **k: svd(X[:2000], **k)\nmain()"
    monkeypatch.setattr(
        interpreter, "BOOTSTRAP_CODE", interpreter.BOOTSTRAP_CODE.replace("main()", broken)
    )
    fork_server.close_fork_servers()
    try:
        result = self_test.grade_with_self_test(write_file(tmp_path / "a.py", PLAIN), CONFIG, None)
    finally:
        fork_server.close_fork_servers()
    assert result.status == "grader-error"


def test_seatbelts_profile_denies_by_default_and_quotes_paths():
    text = build_profile(SandboxPolicy("seatbelt", ('/a "b")(allow default',), ("/c",)), "/scratch")
    assert text.splitlines()[1] == "(deny default)"
    assert '(subpath "/a \\"b\\")(allow default")' in text
    assert [line for line in text.splitlines() if "write" in line] == [
        '(allow file-read* file-write* (literal "/dev/null"))',
        '(allow file-read* file-write* (subpath "/scratch"))',
    ]
    names = re.findall(r'\(allow sysctl-read \(sysctl-name(?:-prefix)? "(.+)"\)\)', text)
    assert len(names) == text.count("sysctl-read") and "(deny process-info*)" in text
    assert not [name for name in names if "kern.procargs2".startswith(name)]
