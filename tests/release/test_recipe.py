"""What the docs say of the checks is done here as it is written."""

import json
import os
import re
import shutil
import sys
from textwrap import dedent

from helpers import PLAIN, ROOT, edit_steps, run_pcalab, run_successfully, slow, write_files

CHECKS = "assignment/test_my_pca.py"


def find_code_blocks(text):
    return [dedent(block) for block in re.findall(r"(?s)```\w+\n(.*?) *```", text)]


def test_the_readme_shows_a_check_as_it_is():
    [shown] = [
        b for b in find_code_blocks((ROOT / "README.md").read_text("utf-8")) if "assert" in b
    ]
    assert shown in (ROOT / CHECKS).read_text("utf-8")


@slow
def test_adding_a_check_is_a_function_and_a_line_in_the_rubric(tmp_path):
    manual = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    function, line = find_code_blocks(manual.partition("## Add a check")[2])[:2]
    package = shutil.copytree(ROOT / "autograder" / "pcalab", tmp_path / "pcalab")
    for directory in ("assignment", "solutions", "datasets/tables"):
        shutil.copytree(ROOT / directory, package / directory.partition("/")[0])
    rubric = (
        (package / "solutions/rubric.toml").read_text().replace("[points]\n", f"[points]\n{line}")
    )
    checks = f"{(package / CHECKS).read_text()}\n\n{function}"
    write_files(package, {CHECKS: checks, "solutions/rubric.toml": rubric})
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}

    def get_scores(code):
        path = write_files(tmp_path, {"work/a.py": code}) / "work" / "a.py"
        process = run_pcalab("check", path, "--json", env=environment)
        result = json.loads(process.stdout)
        return result["checks"][-1]["score"], result["score"]

    assert get_scores(PLAIN) == (5, 105)
    assert get_scores(edit_steps(recenter="pass", project="", returns="")) == (0, 66)
    assert get_scores(edit_steps(returns="return X_projected.ravel()")) == (5, 95)  # charged once

    for directory in ("autograder/pcalab/diagnosis", "assignment/tests"):
        (tmp_path / "work" / directory).mkdir(parents=True)
    generate = sys.executable, "-m", "pcalab.release.generate"
    run_successfully(*generate, cwd=tmp_path / "work", env=environment)
    assert "| Scores form a table | 5 |" in (tmp_path / "work/assignment/README.md").read_text(
        "utf-8"
    )
