"""The `build` command: verifies the sources, then writes the zips and the solution."""

from pathlib import Path

from pcalab.archives import create_zip
from pcalab.errors import UsageError
from pcalab.grading.rubric import Rubric
from pcalab.release import contents, guards
from pcalab.release.generate import generate_public_data, generate_solution
from pcalab.release.gradescope_limits import find_unsupported_limit, format_settings

SOLUTION_HEADING = "# Written by pcalab build. It earns full marks: keep it from students.\n"


def build_release(output_directory: Path, rubric: Rubric) -> str:
    """Write the release, and return a line on each file."""
    try:
        _verify_replaceable(output_directory / "solution.py")
        outputs = _create_outputs(rubric)
    except UsageError as error:
        raise UsageError(f"nothing was written: {error}") from error
    output_directory.mkdir(parents=True, exist_ok=True)
    lines = []
    for name, (content, purpose) in outputs.items():
        path = output_directory / name
        if content:
            path.write_bytes(content)
        else:  # one from an earlier build would grade under another rubric
            path.unlink(missing_ok=True)
        lines.append(f"{path}: {purpose}")
    return "\n".join(lines)


def _create_outputs(rubric: Rubric) -> dict[str, tuple[bytes, str]]:
    """Return the content and the purpose of each file, by name."""
    guards.verify_clone_is_installed(Path.cwd())
    guards.verify_generated_files()
    data = generate_public_data(rubric)
    guards.verify_expected_values(data, rubric)
    guards.verify_misconceptions(data)
    guards.verify_scores(rubric)
    if problem := find_unsupported_limit(rubric.limits):
        gradescope = b"", f"NOT WRITTEN. {problem}"
    else:
        purpose = f"upload this to Gradescope, with {format_settings(rubric.limits)}"
        gradescope = create_zip(contents.collect_gradescope_files(rubric, data)), purpose
    student_zip = create_zip(contents.collect_student_files(rubric, data))
    otter_zip = create_zip(contents.collect_otter_files(rubric, data))
    solution = f"{SOLUTION_HEADING}{generate_solution(rubric)}".encode()
    return {
        "student.zip": (student_zip, "give this, and only this, to students"),
        "gradescope.zip": gradescope,
        "solution.py": (solution, "submit this in Gradescope's Test Autograder"),
        "otter.zip": (otter_zip, "only for courses that grade with Otter"),
    }


def _verify_replaceable(path: Path) -> None:
    if path.exists() and not path.read_bytes().startswith(SOLUTION_HEADING.encode()):
        raise UsageError(f"{path} is not pcalab's. Move it away, or choose another folder")
