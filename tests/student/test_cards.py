"""`grader.check` and `lesson.hand_in`, in an IPython shell."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    CONFIG,
    PLAIN,
    ROOT,
    SKELETON,
    SUBMISSIONS,
    K,
    create_notebook,
    edit_steps,
    slow,
    write_files,
)
from IPython import InteractiveShell

from pcalab.student import kernel, lesson
from pcalab.student.axes_picture import render_axes_picture

CLOUD = CONFIG.public_data.cases.cloud[0]
NOT_CENTERED = edit_steps(svd="print('shape', X.shape) ; U, s, Vt = np.linalg.svd(X, False)")


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "assignment")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setattr(kernel, "START_DIRECTORY", tmp_path)
    monkeypatch.setattr(kernel, "class_cell", kernel.ClassCell())
    shell = InteractiveShell.instance()
    shell.run_cell("from pcalab.student import lesson\ngrader = lesson.Grader()")
    yield lambda source: shell.run_cell(source, store_history=True).result
    InteractiveShell.clear_instance()


def check_class(run_cell, code, question="fit"):
    run_cell(code)
    return run_cell(f"grader.check({question!r})")


def save_notebook(directory, *sources):
    write_files(directory, {"mine.ipynb": create_notebook(*sources, f"# {kernel.KERNEL_TOKEN}")})


def test_a_card_shows_the_fault_its_line_and_what_was_printed(run_cell):
    card = check_class(run_cell, NOT_CENTERED)
    assert repr(card).count("[fit-not-centered]") == 1 and "shape (37, 8)" in repr(card)
    assert "np.linalg.svd(X, False)</mark>" in card._repr_html_()


def test_text_from_the_class_stays_text(run_cell):
    html = check_class(run_cell, edit_steps(mean="raise ValueError('<b> `<i>`')"))._repr_html_()
    assert "&lt;b&gt; <code>&lt;i&gt;</code>" in html


@pytest.mark.parametrize(
    ("code", "cause_id"),
    [
        (edit_steps(mean="self.mean = X.mean(0"), "syntax-error"),
        ((SUBMISSIONS / "python" / "unclosed_in_optional_method.py").read_text(), "syntax-error"),
        (PLAIN.replace("        return", "return"), "indentation"),
        (edit_steps(select=f"self.components = Vt[:, :{K}]"), "vt-columns"),
        (SKELETON, "blank"),
    ],
)
def test_a_check_is_about_the_class_that_was_last_tried(code, cause_id, run_cell):
    assert check_class(run_cell, PLAIN).is_passing
    assert [diagnosis.id for diagnosis in check_class(run_cell, code).diagnoses] == [cause_id]


def test_a_check_tests_the_object_in_the_kernel(run_cell):
    assert check_class(run_cell, PLAIN, "transform").is_passing
    assert not check_class(run_cell, "MyPCA.transform = lambda self, X: X", "transform").is_passing


def test_a_breakpoint_does_not_stop_a_check(run_cell):
    assert check_class(
        run_cell, edit_steps(center="breakpoint() ; X_centered = X - self.mean")
    ).is_passing


@slow
def test_an_endless_loop_ends_with_a_card(run_cell, monkeypatch):
    data = replace(CONFIG.public_data, timeout_seconds=0.1)
    monkeypatch.setattr("pcalab.student.local_run.load_public_data", lambda: data)
    [diagnosis] = check_class(run_cell, edit_steps(svd="while True: pass")).diagnoses
    assert (diagnosis.id, diagnosis.lines[0].number) == ("timeout", 13)


@pytest.mark.parametrize(
    ("method", "cause_id"),
    [
        ("inverse_transform(self, Z):\n        return Z @ self.components", "mean-not-restored"),
        (
            f"explained_variance_ratio(self):\n        return self.s[:{K}] / self.s.sum()",
            "ratio-not-squared",
        ),
    ],
)
def test_going_further_names_the_usual_mistakes(method, cause_id, run_cell):
    run_cell(
        edit_steps(select=f"self.components = Vt[:{K}] ; self.s = s", below=f"    def {method}")
    )
    assert [diagnosis.id for diagnosis in lesson.going_further().diagnoses] == [cause_id]


def test_hand_in_accepts_the_saved_class_that_last_ran(run_cell, tmp_path):
    save_notebook(tmp_path, f"{PLAIN}\n\n# Done", NOT_CENTERED)
    for source in (NOT_CENTERED, PLAIN, "pca = MyPCA(2)"):
        run_cell(source)
    assert lesson.hand_in().is_passing


def test_hand_in_warns_of_an_unsaved_class_or_an_unseen_file(run_cell, tmp_path):
    run_cell(PLAIN)
    assert "was not checked" in repr(lesson.hand_in())
    save_notebook(tmp_path, NOT_CENTERED)
    assert "does not hold your class" in repr(lesson.hand_in())


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (edit_steps("from sklearn.decomposition import PCA", svd="Vt = PCA(svd_solver='full').fit(X).components_"), "scikit-learn's decomposition"),
        (edit_steps("axis = 0", mean="self.mean = X.mean(axis)"), "`axis` from the notebook"),
        (edit_steps("import yaml", mean="self.mean = X.mean(yaml.safe_load('0'))"), "`yaml`"),
        (edit_steps(select=f"self.components = np.row_stack(Vt[:{K}])"), "no `np.row_stack`"),
    ],
)  # fmt: skip
def test_hand_in_warns_where_the_grader_would_differ(code, text, run_cell, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # as on Colab
    save_notebook(tmp_path, code)
    run_cell(code)
    card = lesson.hand_in()
    assert (card.is_passing, text in " ".join(card.paragraphs)) == (False, True)


@pytest.mark.parametrize(
    ("mean", "components", "text"),
    [
        (100 * CLOUD.mean, CLOUD.components, "moved into view"),
        (np.array(4.0), CLOUD.components, "a single number, not a point"),
        (CLOUD.mean, CLOUD.components / 100, "length 0.01 and 0.01"),
    ],
)
def test_the_picture_states_what_it_changed(mean, components, text):
    assert text in render_axes_picture(mean, components, CLOUD)


def test_the_picture_does_not_transpose_components():
    rotation = np.array([[0.6, 0.8], [-0.8, 0.6]])
    pictures = {render_axes_picture(CLOUD.mean, rows, CLOUD) for rows in (rotation, rotation.T)}
    assert len(pictures) == 2
    assert render_axes_picture(CLOUD.mean, rotation[:, :1], CLOUD) == ""
