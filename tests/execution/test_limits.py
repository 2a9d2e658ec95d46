"""Code that never returns, or that forges responses, costs only what it prevents."""

import errno
import itertools
import shutil
import signal
import threading
import time
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import psutil
import pytest
from helpers import (
    CONFIG,
    LONG_TIMEOUT_CONFIG,
    PLAIN,
    create_param,
    create_submission,
    edit_steps,
    get_cause_ids,
    get_feedback_text,
    get_lost_check_ids,
    get_quoted_code,
    grade_files,
    needs_sandbox,
    on_linux,
    slow,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from pcalab.diagnosis.exceptions import ExecutionError, StackFrame
from pcalab.execution import client, fork_server, interpreter, watchdog
from pcalab.execution.client import ResourceLimits, WorkerClient
from pcalab.grading import pipeline
from pcalab.reporting.json_report import to_json
from pcalab.worker.protocol import RESPONSE_DECODER, CapturedValue, SerializedValue, serialize_value

QUICK = replace(CONFIG, limits=ResourceLimits(seconds=0.5, memory_mb=400))
WRONG_CLASSES = [edit_steps(svd=f"U, s, Vt = np.linalg.svd(X + {n + 1}, False)") for n in range(6)]
FATAL_LINES = {
    "loop": ("while True: pass", "timeout"),
    "sleep": ("import time; time.sleep(999)", "timeout"),
    "loop that swallows errors": (
        "while True: ;     try: ;         while True: pass ;     except BaseException: pass",
        "timeout",
    ),
    "one long call": ("9**9**9", "timeout"),
    "exit": ("exit()", "exception"),
    "interrupt": ("raise KeyboardInterrupt", "exception"),
    "input": ("input()", "exception"),
    "recursion": ("self.transform(X)", "exception"),
    "stops itself": ("import os; os.kill(os.getpid(), 19)", "exception"),
    "hard exit": ("import os; os._exit(0)", "crash"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crash"),
    "memory": ("blocks = [b'x' * 10**7 + bytes([i % 9]) for i in range(300)]", "memory"),
    "garbage to the grader": (
        "import os; [os.write(n, b'x' * 10**7) for n in range(3, 20) if is_writable_pipe(n)]",
        "crash",
    ),
    "files": ("for n in range(10**9): np.save(str(n), np.ones(10**6))", "disk"),
    "deleted files": (
        "import tempfile; kept = [tempfile.TemporaryFile() for _ in range(200)] ; "
        "while True: [f.truncate(10**7) for f in kept]",
        "disk",
    ),
    "huge message": ("raise ValueError('\\x1b[2J' * 10**6)", "exception"),
}


IS_WRITABLE_PIPE = """import fcntl
def is_writable_pipe(n):
    try: return fcntl.fcntl(n, fcntl.F_GETFL) & 3 == 1
    except OSError: return False"""


@needs_sandbox
@pytest.mark.parametrize(
    "name",
    [create_param(n, FATAL_LINES[n][1] in ("timeout", "memory", "disk")) for n in FATAL_LINES],
)
def test_a_fatal_line_is_one_fault(name):
    code, cause = FATAL_LINES[name]
    config = QUICK if cause == "timeout" else LONG_TIMEOUT_CONFIG
    result = grade_files(
        edit_steps(IS_WRITABLE_PIPE, returns=f"{code} ; return X_projected"), config
    )
    expected_score = 96 if cause == "exception" else 90  # the method works without that line
    assert (result.score, get_cause_ids(result)) == (expected_score, [cause])
    assert code.split(" ; ")[-1].strip() in get_quoted_code(result)[0]
    assert "`transform`" in get_feedback_text(result)
    assert len(get_feedback_text(result)) < 1500 and "\x1b" not in get_feedback_text(result)
    servers = psutil.Process().children()
    assert not [worker for server in servers for worker in server.children()]


@slow
def test_a_loop_instead_of_a_step_costs_that_step():
    result = grade_files(edit_steps(svd="while True: pass"), QUICK)
    assert (result.score, get_quoted_code(result)) == (58, ["while True: pass"])


@slow
def test_a_loop_on_integers_alone_costs_that_check_alone():
    code = edit_steps(mean="while X.dtype.kind == 'i': pass ; self.mean = X.mean(axis=0)")
    assert get_lost_check_ids(grade_files(code, QUICK)) == {"integers"}


def test_a_crash_on_one_row_is_one_fault():
    code = edit_steps("import os", returns="len(X) > 1 or os._exit(0) ; return X_projected")
    result = grade_files(code, QUICK)
    assert (result.score, get_cause_ids(result)) == (90, ["crash"])


def grade_without_sandbox(code):
    return pipeline.grade_submission(lambda: create_submission(code), CONFIG, None)


def test_work_that_uses_the_whole_timeout_in_every_call_loses_nothing(monkeypatch):
    monkeypatch.setattr(client, "CallTimer", lambda limit: watchdog.CallTimer(limit, 0.99 * limit))
    monkeypatch.setattr(watchdog.CallTimer, "add_interval", lambda *_: None)
    assert grade_files(PLAIN).score == 100
    result = grade_files("\n".join(WRONG_CLASSES))
    assert (result.score, get_cause_ids(result)) == (80, ["mismatch"])


def test_a_slow_submissions_correct_definition_is_still_found(monkeypatch):
    monkeypatch.setattr(pipeline, "SLOW_SUBMISSION_FACTOR", -1)
    assert grade_files("\n".join([PLAIN, *WRONG_CLASSES])).score == 100


@slow
def test_a_whole_submission_has_a_timeout(monkeypatch):
    monkeypatch.setattr(client, "TOTAL_TIMEOUT_FACTOR", 4)
    code = edit_steps("import time", returns="time.sleep(0.4) ; return X_projected")
    assert "the whole submission" in get_feedback_text(grade_files(code, QUICK))


def test_outside_linux_waiting_for_a_cpu_is_not_charged(monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    timer = watchdog.CallTimer(timeout_seconds=1)
    for _ in range(500):  # ten seconds, in which those systems report the process as sleeping
        timer.add_interval(0.02, 0, psutil.STATUS_SLEEPING)
    assert (timer.charged_seconds, timer.is_expired) == (0, False)


def kill_workers_at(monkeypatch, request_indexes, kills_fork_server=False):
    counter, send_message = itertools.count(), client.send_message

    def kill_and_send(*arguments):
        if next(counter) in request_indexes:
            [server] = [child for child in psutil.Process().children() if child.children()]
            for process in [server, *server.children()] if kills_fork_server else server.children():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        send_message(*arguments)

    monkeypatch.setattr(client, "send_message", kill_and_send)


@on_linux
@pytest.mark.parametrize("kills_fork_server", [False, create_param(True, True)])
@pytest.mark.parametrize("request_index", [0, 1, 2, 3, 40, 65, 90, 120])
@pytest.mark.parametrize("code", [PLAIN, WRONG_CLASSES[0]], ids=["correct", "wrong"])
def test_a_killed_worker_changes_no_result(code, request_index, kills_fork_server, monkeypatch):
    expected = to_json(grade_files(code))
    kill_workers_at(monkeypatch, {request_index}, kills_fork_server)
    assert to_json(grade_files(code)) == expected


@on_linux
def test_a_worker_that_dies_in_a_call_that_had_succeeded_is_a_grader_error(monkeypatch):
    kill_workers_at(monkeypatch, {2, 4})  # the first transform, and then the repeated fit
    assert grade_without_sandbox(PLAIN).status == "grader-error"


@slow
@on_linux
def test_time_without_a_cpu_is_not_charged():
    def stop_worker():
        while not (workers := [w for t in psutil.Process().children() for w in t.children()]):
            time.sleep(0.01)
        worker = workers.pop()
        while sum(worker.cpu_times()[:2]) < 0.2:
            time.sleep(0.01)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(2)
        worker.send_signal(signal.SIGCONT)
        resumed.set()

    resumed = threading.Event()
    threading.Thread(target=stop_worker, daemon=True).start()
    busy = "while time.process_time() < 0.45: pass ; self.mean = X.mean(axis=0)"
    assert grade_files(edit_steps("import time", mean=busy), QUICK).score == 100
    assert resumed.wait(5)


def test_a_worker_that_cannot_start_is_a_grader_error(monkeypatch):
    monkeypatch.setattr(interpreter, "BOOTSTRAP_CODE", "raise SystemExit('no numpy')")
    fork_server.close_fork_servers()
    result = grade_without_sandbox(PLAIN)
    assert (result.status, to_json(result)["score"]) == ("grader-error", None)
    assert "no numpy" in result.traceback


def test_a_full_disk_is_a_grader_error_only_if_it_is_really_full(monkeypatch):
    code = edit_steps(returns=f"raise OSError({errno.ENOSPC}, 'No space left on device')")
    assert grade_files(code).score == 90
    usage = shutil.disk_usage(".")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert grade_without_sandbox(code).status == "grader-error"


SHAPES = [(), (0,), (8,), (3, 8), (8, 3), (0, 8), (37, 8), (8, 8), (37, 3), (2, 3, 1), (2, 2)]
NUMBERS = st.sampled_from([0.0, 1.0, 1e308, np.nan, np.inf])
VALUES = st.builds(np.full, st.sampled_from(SHAPES), NUMBERS).map(serialize_value) | st.builds(
    SerializedValue,
    description=st.sampled_from(["None", "still `...`", "missing", "a method", "x"]),
)
NAMES = st.sampled_from(["", "mean", "components", "self.mean", "np", "Vt", "X_centered", "return"])
FRAMES = st.lists(
    st.builds(StackFrame, st.sampled_from(["my_pca.py", ""]), st.integers(-2, 25)), max_size=2
)
ERRORS = st.builds(
    ExecutionError,
    st.sampled_from(["exception", "timeout", "crash"]),
    st.sampled_from(["NameError", "TypeError", "ValueError"]),
    frames=FRAMES.map(tuple),
)
FORGED_FIELDS = st.fixed_dictionaries(
    {},
    optional={
        "error": st.none() | ERRORS,
        "is_constructor_error": st.booleans(),
        "missing_name": NAMES,
        "suggestions": st.lists(NAMES, max_size=2),
        "result": st.none() | VALUES,
        "attributes": st.dictionaries(NAMES, VALUES, max_size=3),
        "captured": st.lists(
            st.builds(CapturedValue, st.integers(-1, 5), NAMES, VALUES), max_size=5
        ),
        "statement_index": st.integers(-2, 6),
        "mutated_argument": VALUES,
        "mutated_result": VALUES,
        "sklearn_frames": FRAMES,
    },
)


@slow
@settings(max_examples=100)
@given(FORGED_FIELDS, st.integers(1, 7), st.integers(0, 6))
def test_no_forged_response_causes_a_grader_error(fields, period, phase):
    invoke, counter = WorkerClient.invoke, itertools.count(phase)

    def invoke_and_forge(self, invocation):
        invoke(self, invocation)
        if next(counter) % period == 0:
            invocation.response = msgspec.structs.replace(invocation.response, **fields)
            invocation.response_bytes = msgspec.msgpack.encode(invocation.response)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WorkerClient, "invoke", invoke_and_forge)
        assert 0 <= grade_files(PLAIN).score <= 100


@pytest.mark.parametrize(
    "response",
    [
        [1],
        {"result": [[3], b"short", ""]},
        {"result": [[0, 10**11], b"", ""]},
        {"error": {"kind": "passed"}},
        {"captured": [[0, "", [[], bytes(8), ""]]] * 1000},
    ],
    ids=lambda response: str(response)[:30],
)
def test_a_malformed_response_is_rejected(response):
    with pytest.raises(msgspec.DecodeError):
        RESPONSE_DECODER.decode(msgspec.msgpack.encode(response))
