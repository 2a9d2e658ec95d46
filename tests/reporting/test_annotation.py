"""A returned script or notebook keeps the student's own text."""

import ast
import json
import re

import pytest
from helpers import create_notebook, edit_steps, grade_files
from hypothesis import given
from hypothesis import strategies as st

from pcalab.reporting.annotation import annotate_file

WRONG = edit_steps(mean="self.mean = X.mean()")
OWN_LINES = [
    "a = 1  # <<< look here",
    "b = 'x  # <<< pcalab: y'",
    '"""\n#pcalab> in a string\nz  # <<< pcalab: too\n"""',
    "#>>> a doctest",
    "# Your mark: is not known yet",
    "c = 1 + \\\n    2   ",
    "# é \x0c",
]


@pytest.fixture(scope="module")
def result():
    return grade_files(WRONG)


@given(
    st.lists(st.sampled_from(OWN_LINES), max_size=5), st.sampled_from(["\n", "\r\n"]), st.booleans()
)
def test_a_script_changes_only_by_added_comments(result, lines, newline, is_above):
    code = "\n".join([*lines, WRONG] if is_above else [WRONG, *lines]).replace("\n", newline)
    annotated = annotate_file("my_pca.py", code.encode(), result).decode()
    assert ast.dump(ast.parse(annotated)) == ast.dump(ast.parse(code))
    assert re.sub(r"  # <<< pcalab: (Your mark|One mean)[^\r\n]*", "", annotated).startswith(code)


def test_a_notebook_keeps_its_own_cells(result):
    notebook = json.loads(create_notebook(*OWN_LINES))
    notebook["cells"].append(
        {"cell_type": "markdown", "source": "```text\nYour mark: ?\n```\nMine"}
    )
    annotated = json.loads(annotate_file("a.ipynb", json.dumps(notebook).encode(), result))
    assert annotated["cells"][1:] == notebook["cells"]


@pytest.mark.parametrize("name", ["a.py", "a.ipynb"])
def test_a_returned_file_that_is_submitted_again_comes_back_with_one_mark(name):
    data = (WRONG if name == "a.py" else create_notebook(WRONG)).encode()
    first = annotate_file(name, data, grade_files({name: data}))
    corrected = first.replace(b"X.mean()  #", b"X.mean(0)  #")
    second = annotate_file(name, corrected, grade_files({name: corrected}))
    assert [text in second for text in (b"100 of 100", b"90", b"One mean")] == [True, False, False]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_script_keeps_its_encoding(encoding):
    data = f"# 主成分分析\n\n{WRONG}".encode(encoding)
    annotated = annotate_file("my_pca.py", data, grade_files(data))
    assert annotated[:3] == data[:3]
    assert "主成分分析" in annotated.decode(encoding)
    assert "X.mean()  # <<< " in annotated.decode(encoding)
