"""Generates the files that derive from solutions/ and the checks. `make generate` runs it."""

import json
import re
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jinja2 import Environment, PackageLoader, StrictUndefined, TemplateError

from pcalab.checks import GROUPS, Check
from pcalab.diagnosis.public_data import FILE_NAME, PublicData
from pcalab.errors import UsageError
from pcalab.execution.remote_checks import CHECKS
from pcalab.grading.public_data import SOLUTIONS, compute_public_data, encode_public_data
from pcalab.grading.result import split_points
from pcalab.grading.rubric import STAMP_PREFIX, Rubric
from pcalab.names import ALLOWED_LIBRARIES, CLASS_NAME
from pcalab.text import decode_text, format_points

SOLUTION_LINE_PATTERN = re.compile(r"^([\w., ]+ =) .*# SOLUTION$", re.MULTILINE)
LESSON_CALL_PATTERN = re.compile(r"\b(lesson|grader)\.[a-z_]+\(")
CLASS_CELL_MARKER = "# The class from reference.py goes here."
# By check id, a word in each paragraph of reference.py that only that check needs.
OPTIONAL_CODE_MARKERS = {
    "explained-variance-ratio": "variance_ratio",
    "inverse-transform": "inverse_transform",
}
# Jinja's default delimiters, such as {{ and {#, are common in LaTeX.
TEMPLATES = Environment(
    loader=PackageLoader("pcalab.release"),
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<%=",
    variable_end_string="%>",
    comment_start_string="<%#",
    comment_end_string="%>",
    keep_trailing_newline=True,
    undefined=StrictUndefined,
)
TEMPLATES.filters["points"] = format_points
# The source of each generated path in assignment/.
SOURCE_PATHS = {
    "README.md": "autograder/pcalab/release/templates/handout.md",
    "my_pca.py": "solutions/reference.py",
    "pca.ipynb": "solutions/lesson.md",
    "tests": "assignment/test_my_pca.py",
}


@dataclass(frozen=True)
class OtterCase:
    function: str
    title: str
    call: str
    points: float
    is_hidden: bool = False


def read_reference(rubric: Rubric) -> str:
    """Return reference.py with the rubric's stamp, and without methods that have no points."""
    markers = [word for i, word in OPTIONAL_CODE_MARKERS.items() if not rubric.points[i]]
    paragraphs = (SOLUTIONS / "reference.py").read_text("utf-8-sig").rstrip().split("\n\n")
    code = "\n\n".join(text for text in paragraphs if not any(word in text for word in markers))
    if not rubric.scores_like_default:
        header = f"class {CLASS_NAME}:\n"
        stamp = f"    {STAMP_PREFIX} {rubric.stamp}. Please keep this line.\n"
        code = code.replace(header, header + stamp)
    return code + "\n"


def generate_solution(rubric: Rubric) -> str:
    return read_reference(rubric).replace("  # SOLUTION", "")


def generate_skeleton(rubric: Rubric) -> str:
    return SOLUTION_LINE_PATTERN.sub(r"\1 ...", read_reference(rubric))


def generate_notebook(rubric: Rubric, class_code: str) -> bytes:
    try:
        template = TEMPLATES.from_string(decode_text((SOLUTIONS / "lesson.md").read_bytes()))
        lesson = jupytext.reads(template.render(_get_template_variables(rubric)), fmt="md")
    except TemplateError as error:
        raise UsageError(f"solutions/lesson.md has an invalid <% ... %> tag: {error}") from error
    # Added after parsing, so that code in the instructor's notes does not become a cell.
    opening = [f"# {rubric.title}", rubric.notes, lesson.cells[0].source]
    lesson.cells[0].source = "\n\n".join(filter(None, opening))
    for number, cell in enumerate(lesson.cells, 1):
        # Otter runs the notebook before its tests, and needs none of these cells.
        is_lesson_call = cell.cell_type == "code" and LESSON_CALL_PATTERN.search(cell.source)
        cell.metadata = {"tags": ["otter_ignore"]} if is_lesson_call else {}
        cell.source = cell.source.replace(CLASS_CELL_MARKER, class_code.rstrip())
        cell.id = f"cell-{number}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    lesson.metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    return f"{nbformat.writes(lesson)}\n".encode()


def generate_otter_tests(rubric: Rubric, for_students: bool) -> dict[str, bytes]:
    module = "pcalab.student.local_run" if for_students else "pcalab.integrations.otter"
    template, files = TEMPLATES.get_template("otter_test.py.txt"), {}
    for group in GROUPS:
        cases = []
        for check in CHECKS.values():
            if check.group == group and rubric.points[check.id]:
                cases += _create_otter_cases(check, rubric.points[check.id], for_students)
        if cases or for_students:
            text = template.render(module=module, group=group, cases=cases)
            files[f"tests/{group}.py"] = text.encode()
    return files


def _create_otter_cases(check: Check, points: float, for_students: bool) -> list[OtterCase]:
    """An Otter case is all or nothing, so in otter.zip each half of the points has its own."""
    name, title = "check_" + check.id.replace("-", "_"), json.dumps(check.title)
    if for_students:
        return [OtterCase(name, title, f'assert_check_passes("{check.id}", env)', points)]
    cases = [OtterCase(name, title, f'assert_check_passes("{check.id}")', 0)]
    for half, half_points in split_points(points).items():
        title = json.dumps(f"{check.title}: the {half} half of the points")
        call = f'assert_points_kept("{check.id}", "{half}")'
        cases.append(OtterCase(f"{name}_{half}_points", title, call, half_points, is_hidden=True))
    return cases


def generate_handout(rubric: Rubric) -> dict[str, bytes]:
    """Return the generated files of assignment/, by path."""
    skeleton = generate_skeleton(rubric)
    readme = TEMPLATES.get_template("handout.md").render(_get_template_variables(rubric))
    return {
        "README.md": readme.encode(),
        "my_pca.py": skeleton.encode(),
        "pca.ipynb": generate_notebook(rubric, skeleton),
        **generate_otter_tests(rubric, for_students=True),
    }


def generate_public_data(rubric: Rubric) -> PublicData:
    return replace(
        compute_public_data(),
        timeout_seconds=rubric.limits.seconds,
        scored_check_ids=[check_id for check_id in CHECKS if rubric.points[check_id]],
    )


def _get_template_variables(rubric: Rubric) -> dict[str, Any]:
    blank_count = len(SOLUTION_LINE_PATTERN.findall(read_reference(rubric)))
    return {
        "title": rubric.title,
        "notes": rubric.notes,
        "points": rubric.points,
        "follow_through": rubric.follow_through,
        "seconds": rubric.limits.seconds,
        "checks": list(CHECKS.values()),
        "libraries": ", ".join(ALLOWED_LIBRARIES),
        "blanks": blank_count,
        "minutes": 5 * (blank_count - 1),
    }


def main() -> None:
    public_data = encode_public_data(generate_public_data(Rubric()))
    Path("autograder/pcalab/diagnosis", FILE_NAME).write_bytes(public_data)
    for name, content in generate_handout(Rubric()).items():
        Path("assignment", name).write_bytes(content)


if __name__ == "__main__":
    main()
