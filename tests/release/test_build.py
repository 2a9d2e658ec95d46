"""`pcalab build`, the generated files, and an installed copy."""

import ast
import json
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from canaries import create_canary_submission
from helpers import (
    CONFIG,
    ROOT,
    SAMPLES,
    edit_steps,
    get_cause_ids,
    grade_files,
    install_packages,
    read_archive,
    run_cli,
    run_process,
    run_successfully,
    slow,
    write_file,
    write_files,
)

from pcalab.diagnosis.public_data import load_public_data
from pcalab.errors import UsageError
from pcalab.execution.client import ResourceLimits
from pcalab.grading import public_data
from pcalab.grading.rubric import Rubric
from pcalab.release import generate, guards
from pcalab.release.build import build_release
from pcalab.release.gradescope_limits import find_unsupported_limit, format_settings

in_release_group = pytest.mark.xdist_group("release")
LONGER = """
total = 20
[points]
ill-conditioned = 2
explained-variance-ratio = 4
inverse-transform = 4
[handout]
title = "Lab 4 {{ 1 }}"
notes = "Due **Friday**.\\n\\n```python\\nprint(1)\\n```"
"""
NEW_MISCONCEPTION = """
[[misconception]]
id = "new"
title = "New"
explanation = "Why"
hint = "How"
variants = [{{ step = "mean", code = "{}", observation = "What" }}]
"""


@pytest.fixture
def sources(tmp_path, monkeypatch):
    copy = shutil.copytree(ROOT / "solutions", tmp_path / "solutions")
    for module in (generate, public_data):
        monkeypatch.setattr(module, "SOLUTIONS", copy)
    return copy


def replace_text(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


def test_the_generated_files_are_up_to_date():
    for name, content in generate.generate_handout(Rubric()).items():
        assert (ROOT / "assignment" / name).read_bytes() == content, f"run `make generate`: {name}"
    stored, current = load_public_data(), generate.generate_public_data(Rubric())
    for field in ("source_hash", "timeout_seconds", "scored_check_ids"):
        assert getattr(stored, field) == getattr(current, field), "run `make generate`"
    for old, new in zip(*(d.cases.by_parameter["case"] for d in (stored, current)), strict=True):
        np.testing.assert_allclose(old.X_train, new.X_train, rtol=1e-7, atol=1e-12)


@slow
@in_release_group
def test_student_zip_holds_no_secret(release):
    members = read_archive(release / "student.zip")
    text = b"".join(members.values()).decode()
    assert not [
        name for name in members if re.search("solution|reference|rubric|worker|scor", name)
    ]
    assert "271828" not in text  # the seed
    reference = generate.read_reference(Rubric("r", LONGER))
    expressions = re.findall(r"= (\S.*?)  # SOLUTION", reference)
    assert len(expressions) == 8
    assert not [expression for expression in expressions if expression in text]


@slow
@in_release_group
def test_student_zip_computes_no_step_of_the_answer(release):
    """It is parsed as Python 3.13, which Colab has."""
    members = read_archive(release / "student.zip")
    sources = [data.decode() for name, data in members.items() if name.endswith(".py")]
    cells = json.loads(members["pca.ipynb"])["cells"]
    sources += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    for source in sources:
        for node in ast.walk(ast.parse(source, feature_version=(3, 13))):
            match node:
                case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
                    assert not re.fullmatch(r"svd\w*|eig\w*|qr|cov|mean|average|matmul", name)
                case ast.BinOp(op=operator, right=right):
                    is_centering = isinstance(operator, ast.Sub) and "mean" in ast.unparse(right)
                    assert not (is_centering or isinstance(operator, ast.MatMult))


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ("return X_projected", "return -X_projected", "the reference does not earn"),
        (
            "        # 2. Take",
            "        n = len(X)  # SOLUTION\n        # 2. Take",
            "can be left empty",
        ),
        ("return X_projected", "return X_projected  # SOLUTION", "can only end a line"),
    ],
)
def test_a_reference_that_is_scored_wrongly_is_refused(old, new, pattern, sources):
    replace_text(sources / "reference.py", old, new)
    with pytest.raises(UsageError, match=pattern):
        guards.verify_scores(Rubric())


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("np.average(X, axis=0)", "does not reproduce"),
        ("undefined_name", "does not reproduce"),
        ("np.mean(X, axis=-1)", "cannot be told from 'mean-axis'"),
    ],
)
def test_an_unusable_misconception_is_refused(code, pattern, sources):
    path = sources / "misconceptions.toml"
    write_file(path, path.read_text("utf-8") + NEW_MISCONCEPTION.format(code))
    with pytest.raises(UsageError, match=pattern):
        guards.verify_misconceptions(public_data.compute_public_data())


def test_a_misconception_is_added_by_editing_one_file(sources):
    path = sources / "misconceptions.toml"
    write_file(path, path.read_text("utf-8") + NEW_MISCONCEPTION.format("X[0]"))
    data = public_data.get_public_data.__wrapped__()  # the stored data is out of date
    guards.verify_misconceptions(data)
    result = grade_files(edit_steps(mean="self.mean = X[0, :]"), replace(CONFIG, public_data=data))
    assert get_cause_ids(result) == ["new"]


@pytest.mark.parametrize(
    ("seconds", "memory_mb", "text"),
    [
        (2, 512, "0.75 GB or more and a timeout of 10"),
        (8, 2000, "3 GB or more and a timeout of 40"),
    ],
)
def test_gradescopes_settings_follow_the_limits(seconds, memory_mb, text):
    limits = ResourceLimits(seconds, memory_mb)
    assert (find_unsupported_limit(limits), text in format_settings(limits)) == ("", True)


@pytest.mark.parametrize(
    ("seconds", "memory_mb", "text"), [(9, 512, "40 minutes"), (2, 6000, "6 GB")]
)
def test_limits_that_gradescope_cannot_give_are_explained(seconds, memory_mb, text):
    assert text in find_unsupported_limit(ResourceLimits(seconds, memory_mb))


@pytest.mark.parametrize(
    ("name", "source"), [("pca.ipynb", "lesson.md"), ("README.md", "handout.md")]
)
def test_an_edit_to_a_generated_file_stops_the_build(name, source, tmp_path, monkeypatch):
    copy = shutil.copytree(ROOT / "assignment", tmp_path / "assignment")
    write_files(copy, {name: (copy / name).read_bytes().replace(b"25 minutes", b"an hour")})
    monkeypatch.setattr(guards, "ASSIGNMENT", copy)
    with pytest.raises(UsageError, match=f"assignment/{name} is generated from .*{source}"):
        build_release(tmp_path / "out", Rubric())


def test_latex_in_the_lesson_stays_as_it_is(sources):
    latex = r"$\frac{{a}}{b} {#1} {% x}$"
    write_files(sources, {"lesson.md": (sources / "lesson.md").read_text("utf-8") + latex})
    assert json.loads(generate.generate_notebook(Rubric(), ""))["cells"][-1]["source"][-1] == latex


@pytest.mark.parametrize("name", ["README.md", "pca.ipynb"])
def test_the_handout_states_the_rule_in_force_and_the_libraries(name):
    default = generate.generate_handout(Rubric())[name].lower()
    strict = generate.generate_handout(Rubric("r", "follow_through = false"))[name].lower()
    assert b"puts the right value" in default and b"puts the right value" not in strict
    assert b"each check that fails" in strict and b"tqdm" in default


def test_the_handout_follows_its_rubric():
    longer, default = (generate.generate_handout(Rubric("r", text)) for text in (LONGER, ""))
    assert (longer["my_pca.py"].count(b"= ..."), default["my_pca.py"].count(b"= ...")) == (8, 6)
    for name, text in [("README.md", b"Any correct route"), ("pca.ipynb", b"nothing new to write")]:
        assert text in default[name] and text not in longer[name]
        assert b"# Lab 4 {{ 1 }}" in longer[name] and b"Due **Friday**" in longer[name]
    cell_counts = {len(json.loads(files["pca.ipynb"])["cells"]) for files in (longer, default)}
    assert len(cell_counts) == 1


@slow
def test_a_rubric_reaches_the_release(tmp_path):
    rubric = write_file(tmp_path / "r.toml", f"{LONGER}[limits]\nseconds = 60")
    write_file(tmp_path / "gradescope.zip", "from an earlier build")
    assert "gradescope.zip: NOT WRITTEN" in run_cli("build", tmp_path, "--rubric", rubric)[1]
    assert not (tmp_path / "gradescope.zip").exists()
    assert b"inverse-transform" in read_archive(tmp_path / "student.zip")["tests/habits.py"]
    assert "20 of 20" in run_cli("check", tmp_path / "solution.py", "--rubric", rubric)[1]


@slow
def test_an_installed_copy_works_and_keeps_its_answers(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    git = "git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.org"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add the project"]):
        run_successfully(*git, *arguments)
    command = install_packages(tmp_path / "venv", f"git+{clone.as_uri()}") / "pcalab"
    output = run_successfully(command, "grade", SAMPLES, "--out=out", "--unconfined", cwd=tmp_path)
    assert "12 graded" in output
    run_successfully(command, "build", "zips", cwd=tmp_path)
    replace_text(clone / "solutions" / "lesson.md", "Principal", "New")
    assert "lesson.md differs" in run_process(command, "build", "zips", cwd=clone).stderr
    if sys.platform == "linux":
        [answers] = (tmp_path / "venv").glob("lib/*/site-packages/pcalab/solutions/reference.py")
        reader = write_file(
            tmp_path / "a.py", create_canary_submission(f"open('{answers}').read()")
        )
        assert "100 of 100" in run_successfully(command, "check", reader, cwd=tmp_path)
