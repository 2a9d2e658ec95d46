"""The conditions under which `build` writes nothing. Each function raises UsageError."""

from collections import Counter
from importlib.resources import files
from pathlib import Path

from pcalab.cases import Case
from pcalab.comparison import Value
from pcalab.diagnosis.misconceptions import PREDICATES, RAISED, Variant, match_misconception
from pcalab.diagnosis.public_data import PublicData
from pcalab.diagnosis.steps import is_correct_value
from pcalab.errors import UsageError
from pcalab.grading.public_data import MISCONCEPTIONS_PATH, STEPS_BY_ID
from pcalab.grading.rubric import Rubric
from pcalab.grading.self_test import grade_source
from pcalab.release import generate
from pcalab.reporting.plain_text import format_report
from pcalab.solutions.cases import verify_with_sklearn
from pcalab.submission.cells import extract_code_cells

ASSIGNMENT = files("pcalab.assignment")
# The directories of a clone that go into a release, and the package that each is installed as.
PACKAGES_BY_DIRECTORY = {
    "solutions": "pcalab.solutions",
    "assignment": "pcalab.assignment",
    "datasets/tables": "pcalab.datasets",
    "autograder/pcalab": "pcalab",
}


def verify_clone_is_installed(working_directory: Path) -> None:
    """An installed copy has its own sources, and would ship those in place of edited ones."""
    directories = [working_directory, *working_directory.parents]
    clone = next((d for d in directories if (d / "solutions" / "lesson.md").is_file()), None)
    if clone is None:
        return
    for directory, package in PACKAGES_BY_DIRECTORY.items():
        package_path = Path(str(files(package)))
        for path in package_path.rglob("*.*"):
            clone_path = clone / directory / path.relative_to(package_path)
            if path.suffix == ".pyc" or not clone_path.is_file():
                continue
            if clone_path.read_bytes().splitlines() != path.read_bytes().splitlines():
                raise UsageError(
                    f"{clone_path} differs from the copy that this pcalab was installed with. "
                    f"To build from the clone, run `pip install -e .` in {clone}"
                )


def verify_generated_files() -> None:
    """A release is generated anew, so it would lose an edit to a generated file."""
    for name, generated in generate.generate_handout(Rubric()).items():
        path = ASSIGNMENT / name
        if not path.is_file():
            continue
        if extract_code_cells(name, path.read_bytes()) != extract_code_cells(name, generated):
            source = generate.SOURCE_PATHS[name.partition("/")[0]]
            raise UsageError(
                f"assignment/{name} is generated from {source}, and differs from it. "
                f"Make your change in {source}, then run `make generate`"
            )


def verify_expected_values(data: PublicData, rubric: Rubric) -> None:
    for cases in (data.cases, rubric.config.hidden_cases):
        try:
            verify_with_sklearn(cases)
        except AssertionError as error:
            message = f"solutions/cases.py: an expected value is not scikit-learn's.{error}"
            raise UsageError(message) from error


def verify_misconceptions(data: PublicData) -> None:
    """Each variant has to give incorrect values, for which its own misconception is reported."""
    id_counts = Counter(misconception.id for misconception in data.misconceptions)
    for misconception in data.misconceptions:
        subject = f"{MISCONCEPTIONS_PATH}: '{misconception.id}'"
        if id_counts[misconception.id] > 1:
            raise UsageError(f"{subject} is defined more than once")
        if not misconception.variants and misconception.id not in PREDICATES:
            raise UsageError(f"{subject} has no variants")
        for number, variant in enumerate(misconception.variants, 1):
            matching_ids = _find_matching_ids(variant, data)
            if misconception.id not in matching_ids:
                raise UsageError(
                    f"{subject}, variant {number}, does not reproduce: on the typical cases, its "
                    "code gives the correct values or only raises"
                )
            if matching_ids[0] != misconception.id:
                raise UsageError(
                    f"{subject}, variant {number}, cannot be told from '{matching_ids[0]}'"
                )


def _find_matching_ids(variant: Variant, data: PublicData) -> list[str]:
    step, typical = STEPS_BY_ID[variant.step_id], data.cases.typical
    values: dict[Case, Value] = {}
    for case, value in zip(typical, variant.values[step.id], strict=True):
        if value is None:
            values[case] = RAISED
        elif not is_correct_value(step, value, case):
            values[case] = value
    return [m.id for m in data.misconceptions if match_misconception(m, step, values, typical)]


def verify_scores(rubric: Rubric) -> None:
    """The reference has to earn full marks, the handout 0, and each blank has to cost points."""
    skeleton, config = generate.generate_skeleton(rubric), rubric.config
    if "# SOLUTION" in skeleton:
        raise UsageError("solutions/reference.py: `# SOLUTION` can only end a line `name = ...`")
    submissions = {
        "the reference": generate.generate_solution(rubric).encode(),
        "the skeleton": skeleton.encode(),
        "the blank notebook": generate.generate_notebook(rubric, skeleton),
    }
    for description, source in submissions.items():
        result = grade_source(source, config, None)
        expected = result.max_score if description == "the reference" else 0
        if result.status != "graded" or result.score != expected:
            details = f"{format_report(result)}\n{result.traceback}"
            raise UsageError(f"{description} does not earn {expected:g}.\n{details}")
    reference = generate.read_reference(rubric)
    for line in generate.SOLUTION_LINE_PATTERN.finditer(reference):
        code = f"{reference[: line.start()]}{line[1]} ...{reference[line.end() :]}"
        if grade_source(code.encode(), config, None).has_full_marks:
            raise UsageError(
                f"the blank `{line[1].strip()} ...` can be left empty at no cost. "
                "Give points to a check that needs it, or remove its `# SOLUTION`"
            )
