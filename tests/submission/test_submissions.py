"""Whatever is handed in, the attempt is found and only what it needs is run."""

import gc
import json
import os
import weakref
from textwrap import indent

import pytest
from helpers import (
    CONFIG,
    PLAIN,
    SKELETON,
    create_archive,
    create_notebook,
    create_submission,
    edit_steps,
    get_cause_ids,
    get_feedback_text,
    get_quoted_code,
    grade_files,
    read_archive,
    slow,
    write_files,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pcalab.grading.pipeline import grade_path
from pcalab.submission import files as limits
from pcalab.submission.candidates import MAX_CANDIDATES, find_definitions, iter_candidate_programs
from pcalab.submission.errors import InvalidSubmissionError

WRONG = edit_steps(svd="U, s, Vt = np.linalg.svd(X)")
CLASS = PLAIN[PLAIN.index("class") :]
NUMPY = "import numpy as np"
FIT, TRANSFORM = CLASS[: CLASS.index("    def transform")], "def transform(self, X):\n    "
TRANSFORM += "return (X - self.mean) @ self.components.T"
BY_AXIS = edit_steps(mean="self.mean = X.mean(axis=AXIS)")
BY_HELPER = edit_steps(mean="self.mean = average(X)")
HELPER = "def average(A):\n    return A.mean(axis=0)\n"
HANG = "while True:\n    pass"


def create_cells(*sources):
    return {"hw.ipynb": create_notebook(*sources)}


def list_programs(files):
    submission = create_submission(files)
    return list(iter_candidate_programs(submission, find_definitions(submission)))


RIGHT = {
    "suffix added by an editor": {"my_pca.py.txt": PLAIN},
    "suffix added by a browser": {"pca.ipynb (1).json": create_notebook(PLAIN)},
    "no suffix": {"homework": create_notebook(PLAIN)},
    "script named as a notebook": {"pca.ipynb": PLAIN},
    "utf-16": {"a.py": f"# é\n{PLAIN}".encode("utf-16")},
    "shift-jis comment": {"a.py": f"# 主成分分析を表す\n{PLAIN}".encode("shift_jis")},
    "old line ends": {"a.py": PLAIN.replace("\n", "\r")},
    "notebook with a BOM": {"a.ipynb": create_notebook(PLAIN).encode("utf-8-sig")},
    "megabytes of output": {
        "a.ipynb": create_notebook(PLAIN).replace("[]", json.dumps([{"text": "x" * 20_000_000}]))
    },
    "otter's export": {
        "pca_2027.zip": create_archive(
            {"pca.ipynb": create_notebook(PLAIN), ".OTTER_LOG": b"\x80\x04"}
        )
    },
    "backslashes in a zip": {
        "a.zip": create_archive({"hw\\a.py": PLAIN, "hw\\.venv\\b.py": WRONG})
    },
    "beside the skeleton": {"my_pca.py": SKELETON, "pca.ipynb": create_notebook(PLAIN)},
    "beside a backup": {"my_pca.py": PLAIN, "my_pca.py.bak": WRONG, "notes.txt": "class MyPCA is"},
    "beside a checkpoint": {
        "a.py": PLAIN,
        ".ipynb_checkpoints/a.py": WRONG,
        "__MACOSX/a.py": WRONG,
    },
    "beside its export": {"a.ipynb": create_notebook(NUMPY, CLASS), "a.py": f"# In[1]:\n{PLAIN}"},
    "beside its tests": {"a.py": PLAIN, "test_a.py": "from a import MyPCA\nclass TestPCA: pass"},
    "imported by a notebook": {
        "my_pca.py": PLAIN,
        **create_cells("from my_pca import MyPCA", HANG),
    },
    "writefile": create_cells(f"%%writefile my_pca.py\n{PLAIN}", "from my_pca import MyPCA"),
    "helper by writefile": create_cells(
        f"%%writefile h.py\n{HELPER}", "from h import *", BY_HELPER
    ),
    "helper by %run": {"h.py": HELPER + HANG, **create_cells("%run h.py", BY_HELPER)},
    "helper package": {
        "lib/h.py": HELPER,
        "a.py": f"from lib import h\naverage = h.average\n{BY_HELPER}",
    },
    "base class in a sibling": {
        "base.py": PLAIN.replace("MyPCA", "BasePCA"),
        "a.py": "from base import BasePCA\nclass MyPCA(BasePCA):\n    pass",
    },
    "extends itself": create_cells(NUMPY, FIT, "class MyPCA(MyPCA):\n" + CLASS[len(FIT) :]),
    "magics in a script": {"a.py": f"!pip install x\n%matplotlib inline\n{PLAIN}\nnp.mean?\n"},
    "magic in a method": create_cells(
        edit_steps(svd="!echo hi ; %time U, s, Vt = np.linalg.svd(X_centered)")
    ),
    "foreign cells": create_cells("%%bash\nclass MyPCA: (", "%%html\n<b>", f"%%capture\n{PLAIN}"),
    "indented cell": create_cells(NUMPY, "  " + CLASS.replace("\n", "\n  ")),
    "import after the class": create_cells(CLASS, NUMPY),
    "absent package on the same line": create_cells("import absent, numpy as np", CLASS),
    "optional import": create_cells(
        f"try:\n    import absent as np\nexcept ImportError:\n    {NUMPY}", CLASS
    ),
    "constant changed later": create_cells("AXIS = 1", BY_AXIS, "AXIS -= 1"),
    "dictionary filled later": create_cells(
        "C = {}", BY_AXIS.replace("AXIS", "C['a']"), "C.update(a=0)"
    ),
    "set by a function": create_cells("def f():\n    global AXIS\n    AXIS = 0", "f()", BY_AXIS),
    "setattr": create_cells(NUMPY, FIT, TRANSFORM, "setattr(MyPCA, 'transform', transform)"),
    "attached by a decorator": create_cells(
        NUMPY,
        FIT,
        "def add(cls):\n    return lambda f: setattr(cls, f.__name__, f)",
        f"@add(MyPCA)\n{TRANSFORM}",
    ),
    "a local X is not the notebook's": create_cells(
        f"X = input()\n{HANG}\nX_centered = s = X", PLAIN
    ),
    "a plot method's globals": create_cells(
        "import time\ndata = time.sleep(99)", PLAIN + "    def plot(self):\n        print(data)"
    ),
    "main guard": {"a.py": f"AXIS = 0\n{BY_AXIS}\nif __name__ == '__main__':\n    AXIS = 1"},
    "broken demo above": {"a.py": f"print('open'\n{PLAIN}"},
    "broken demo below": {"a.py": f"{PLAIN}\nprint 'python 2'\nfor i in range(3)\n    print(i)"},
    "broken scratch copy": create_cells(PLAIN, "class MyPCA:\n    def fit(self X):"),
    "broken first try": create_cells("class MyPCA\n    pass", PLAIN),
    "name reused by the demo": create_cells(PLAIN, "MyPCA = MyPCA(2)"),
    "helper's name reused by the demo": create_cells(HELPER, BY_HELPER, "average = MyPCA(2).mean"),
    "helper replaced later": create_cells(
        "def average(A): pass", BY_HELPER, "average = lambda A: A.mean(0)"
    ),
    "pylab": create_cells("%pylab inline", CLASS),
    "alias": create_cells(PLAIN.replace("MyPCA", "Mine"), "MyPCA = Mine"),
    "another class beside it": create_cells(
        PLAIN, "class Scaler:\n    def fit(self, X):\n        X.f()"
    ),
    "an old attempt below": create_cells(PLAIN, WRONG, SKELETON),
    "an old attempt in another file": {"a.py": WRONG, "b.ipynb": create_notebook(PLAIN)},
    "a builtin reused above": create_cells(
        "len = 3", edit_steps(mean="self.mean = X.sum(axis=0) / len(X)"), "X = np = 0"
    ),
    "a helper fixed below, and a constant reused": create_cells(
        "AXIS = 0\ndef average(A): pass", BY_HELPER, HELPER.replace("=0", "=AXIS"), "_, AXIS = 1, 2"
    ),
    "a helper broken below": create_cells(HELPER, BY_HELPER, "def average(A): pass"),
    "an unused import in a method": edit_steps(mean="import absent ; self.mean = X.mean(0)"),
    "ClassVar": "from dataclasses import dataclass\nfrom typing import ClassVar\n"
    f"{NUMPY}\n@dataclass\nclass MyPCA:\n    made: ClassVar[list] = []\n    n_components: int\n"
    + PLAIN[PLAIN.index("    def fit") :],
    "__file__": edit_steps("AXIS = len(__file__) * 0", mean="self.mean = X.mean(AXIS)"),
    "the lesson's loader, imported in a branch": create_cells(
        "if absent:\n    pass\nelse:\n    from pcalab.data import load",
        "AXIS = load('iris').ndim - 2",
        BY_AXIS,
    ),
    "helper by importlib": {
        "h.py": HELPER,
        "a.py": f"import importlib\naverage = importlib.import_module('h').average\n{BY_HELPER}",
    },
    "helper through sys.path": {
        "lib/h.py": HELPER,
        "a.py": f"import sys\nsys.path.append('lib')\nfrom h import average\n{BY_HELPER}",
    },
    "helper that a package hands on": {
        "lib/__init__.py": "from .h import average",
        "lib/h.py": HELPER,
        "a.py": edit_steps(mean="import lib ; self.mean = lib.average(X)"),
    },
    "newer syntax": edit_steps(
        'type Rows = list\ndef shown[T](x: T):\n    return f"{", ".join(x)!r:>{9}}"',
        returns='print(shown(["a"]), f"{{x}} {"b"}") ; return X_projected',
    ),
    "a helper found through globals()": edit_steps(
        "def get_svd(A): return np.linalg.svd(A)",
        svd="U, s, Vt = globals()['get_' + 'svd'](X_centered)",
    ),
    "filled by a call whose result is assigned": create_cells(
        "C = {}\ndef fill():\n    C['a'] = 0", "done = fill()", BY_AXIS.replace("AXIS", "C['a']")
    ),
    "set by a function that another calls": create_cells(
        "def f():\n    global AXIS\n    AXIS = 0", "def g(): f()", "g()", BY_AXIS
    ),
    "an optional library found by find_spec": create_cells(
        "import importlib.util\nif importlib.util.find_spec('yaml'):\n    import yaml\n    AXIS = 0\nelse:\n    AXIS = 0",
        BY_AXIS,
    ),
    "beside a cut-off notebook": {"a.py": PLAIN, "b.ipynb": "{"},
    "beside many pictures": {"a.py": PLAIN, **{f"{n}.png": "" for n in range(2001)}},
    "beside much code": {"a.py": PLAIN, "b.py": "MyPCA\n" + "x = 1\n" * 100_000},
    "beside a path that leads outside": {"a.zip": create_archive({"a.py": PLAIN, "../b.py": ""})},
    "a sibling named numpy": {"a.py": PLAIN, "numpy.py": HANG},
}
REFUSED = {
    "pdf": ({"a.py": b"%PDF-1.7\n\0"}, "unreadable", "neither Python"),
    "only a report": ({"report.pdf": b"%PDF"}, "no-class", "no .py or .ipynb"),
    "cut-off zip": ({"a.zip": create_archive({"a.py": PLAIN})[:80]}, "unreadable", "damaged"),
    "cut off, beside the skeleton": ({"a.py": SKELETON, "b.ipynb": "{"}, "unreadable", "b.ipynb"),
    "path leading outside": (
        {"a.zip": create_archive({"../a.py": PLAIN})},
        "unreadable",
        "outside",
    ),
    "absolute path": ({"a.zip": create_archive({"/a.py": PLAIN})}, "unreadable", "outside"),
    "many files": ({f"{n}.txt": "" for n in range(2001)}, "unreadable", "2000 files"),
    "deep directories": ({"a/" * 21 + "a.py": PLAIN}, "unreadable", "nested"),
    "zips in zips": (
        {
            "a.zip": create_archive(
                {
                    "b.zip": create_archive(
                        {"c.zip": create_archive({"d.zip": create_archive({"a.py": PLAIN})})}
                    )
                }
            )
        },
        "unreadable",
        "zips in one another",
    ),
    "much code": ({"a.py": PLAIN + "x = 1\n" * 100_000}, "unreadable", "500,000"),
    "many statements": ("AXIS = 0\n" * 300 + BY_AXIS, "unreadable", "300 statements"),
    "class in a function": (
        "def cell():\n" + indent(PLAIN, "    "),
        "no-class",
        "inside the function `cell`",
    ),
    "class in a text cell": (
        {"a.ipynb": create_notebook(PLAIN).replace('"code"', '"markdown"')},
        "no-class",
        "cell 1, a text (Markdown) cell",
    ),
}
UNREADABLE_LINES = {
    "after the skeleton": (create_cells(SKELETON, edit_steps(svd="U, s, Vt = svd(X))")), "svd(X))"),
    "lost indentation": (PLAIN.replace("        return", "return"), "return X_"),
    "dedented line": (PLAIN.replace("        U, s", "U, s"), "U, s, Vt"),
    "indented line": (PLAIN.replace("        U, s", "          U, s"), "U, s, Vt"),
    "missing colon": (PLAIN.replace("fit(self, X):", "fit(self, X)"), "def fit"),
    "several lines": (edit_steps(svd="U, s, Vt = np.linalg.svd( ; X_centered 1, ; False)"), "U, s"),
    "a bracket too many, below": (
        edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered, ;     False))"),
        "False))",
    ),
    "a bracket too many, above": (
        edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered), ;     False)"),
        "False)",
    ),
    "a bracket too few": (
        edit_steps(svd="U, s, Vt = np.linalg.svd(X_centered, ;     False"),
        "False",
    ),
    "a bracket never opened": (
        edit_steps(svd="U, s, Vt = np.linalg.svd X_centered, ;     False)"),
        "False)",
    ),
    "a bracket too few, alone": (
        edit_steps(svd="U, s, Vt = np.linalg.svd( ;     abs(X_centered, ; )"),
        "abs(",
    ),
    "a def of two lines": (PLAIN.replace("fit(self, X):", "fit(self,\n            X)):"), "X)):"),
    "import": (PLAIN.replace("import ", "import\xa0"), "numpy as np"),
    "helper": (create_cells("def average(A)\n    return A.mean(0)", BY_HELPER), "def average"),
    "unused method": (PLAIN + "    def plot(self):\n        print 'x'\n", "print 'x'"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_correct_work_earns_100_however_it_is_submitted(name):
    result = grade_files(RIGHT[name])
    assert (result.score, result.diagnoses) == (100, [])


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_explained(name):
    files, cause, text = REFUSED[name]
    result = grade_files(files)
    assert (result.status, get_cause_ids(result)) == ("not-gradable", [cause])
    assert text in get_feedback_text(result)


@pytest.mark.parametrize("name", UNREADABLE_LINES)
def test_a_syntax_error_is_one_fault(name):
    files, line = UNREADABLE_LINES[name]
    result = grade_files(files)
    is_indentation = "dent" in name
    assert get_cause_ids(result) == ["indentation" if is_indentation else "syntax-error"]
    assert 70 <= result.score < 100
    assert line in get_quoted_code(result)[0]
    assert not any(check.public.status == "passed" for check in result.checks)


def test_notes_say_what_was_marked():
    result = grade_files({"b.py": WRONG, "bad.zip": b"PK\x03\x04", **create_cells(PLAIN, WRONG)})
    assert (result.score, result.diagnoses) == (100, [])
    for text in ("hw.ipynb, cell 1, line 4 was marked", "Not marked: b.py", "bad.zip is damaged"):
        assert text in " ".join(result.notes)


def test_copies_of_the_class_give_few_candidates():
    assert len(list_programs(create_cells(*[WRONG] * 400))) <= 2
    different = [WRONG.replace("X_projected", f"p{n}") for n in range(400)]
    assert 1 < len(list_programs(create_cells(*different))) <= MAX_CANDIDATES


@slow
def test_the_whole_handout_may_come_back(release):
    handout = read_archive(release / "student.zip")
    assert grade_files({**handout, "my_pca.py": PLAIN}).score == 100
    assert grade_files({**handout, "pca.ipynb": create_notebook(PLAIN)}).score == 100
    assert get_cause_ids(grade_files(handout)) == ["blank"]


def test_a_file_that_inflates_is_left_unread_and_stops_no_other(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**6)
    huge = {"a.py": PLAIN + "\n" * 2 * 10**6}
    assert "larger than the limit" in get_feedback_text(
        grade_files({"a.zip": create_archive(huge)})
    )
    assert grade_files({"a.zip": create_archive(huge | {"b.py": PLAIN})}).score == 100


@pytest.mark.skipif(os.name != "posix", reason="makes links and pipes")
def test_links_and_pipes_in_a_directory_are_not_read(tmp_path):
    write_files(tmp_path, {"classmate.py": PLAIN, "own/notes.txt": ""})
    (tmp_path / "own" / "a.py").symlink_to(tmp_path / "classmate.py")
    os.mkfifo(tmp_path / "own" / "b.py")
    assert get_cause_ids(grade_path(tmp_path / "own", CONFIG, None)) == ["no-class"]


def test_a_lone_file_may_import_a_neighbouring_helper_but_not_an_attempt(tmp_path):
    write_files(tmp_path, {"a.py": f"from h import average\n{BY_HELPER}", "h.py": HELPER})
    write_files(tmp_path, {"classmate.py": PLAIN, "b.py": "from classmate import MyPCA"})
    assert grade_path(tmp_path / "a.py", CONFIG, None).score == 100
    assert grade_path(tmp_path / "b.py", CONFIG, None).score == 0


UNRELATED = st.lists(
    st.sampled_from(
        [
            *(HANG, "input()", "raise SystemExit", "import absent", "print('open'", "del X"),
            *("X = np.loadtxt('absent.csv')", "mean = s = Vt = 3", "!rm nothing", "%time 1"),
            *("MyPCA(2).fit(X)", "np.random.seed(0)", "def fit(a):\n    return a.b", "x = ["),
            *("for X_centered in range(10**12): pass", "class Other:\n    pass", "np.sort(X)"),
            *("from sklearn.decomposition import PCA", "if X:", "pca = MyPCA(3)\npca.mean = 1"),
        ]
    ),
    max_size=4,
)


@settings(max_examples=25)
@given(st.sampled_from([(PLAIN, 100), (WRONG, 80)]), UNRELATED, UNRELATED, st.booleans())
def test_unrelated_code_never_changes_the_score(sample, before, after, as_notebook):
    parts = [*before, sample[0], *after]
    assert grade_files(create_cells(*parts) if as_notebook else "\n".join(parts)).score == sample[1]


SEEDS = [
    PLAIN.encode(),
    create_notebook("%%time\n" + PLAIN, "!ls").encode(),
    create_archive({"a.py": PLAIN}),
]


@settings(max_examples=300)
@example(PLAIN.encode(), PLAIN.index("    def __init__"), 0, b"    '\\ud800'\n")
@given(st.sampled_from(SEEDS), st.integers(0, 900), st.integers(0, 30), st.binary(max_size=8))
def test_damaged_files_give_a_class_or_a_reason(seed, index, length, inserted):
    try:
        programs = list_programs({"a.py": seed[:index] + inserted + seed[index + length :]})
        assert programs and all(program.class_name for program in programs)
    except InvalidSubmissionError as error:
        assert error.reason


def test_a_submissions_bytes_are_freed_without_the_cycle_collector():
    entry = limits.FileEntry("my_pca.py", len(PLAIN), PLAIN.encode)
    gc.disable()
    try:
        reference = weakref.ref(limits.read_entries([entry]))
        assert reference() is None
    finally:
        gc.enable()
