"""What a results directory remembers, so that grading into it again loses nothing."""

import os
import shlex
import subprocess
from pathlib import Path

import msgspec

from pcalab.batch.student_results import GradeRows
from pcalab.errors import UsageError
from pcalab.grading.rubric import DEFAULT_RUBRIC_NAME, Rubric, read_rubric
from pcalab.lms.mark_history import MarkHistory
from pcalab.lms.students import Student

STATE_FILE_NAME = ".pcalab-record.json"
FORMAT_VERSION = 4


class OverrideBasis(msgspec.Struct):
    """What an override was decided on."""

    decision: str
    submission_hash: str
    max_score: float


class RunState(MarkHistory, kw_only=True):
    format: int = FORMAT_VERSION
    rubric: tuple[str, str] | None = None  # its name and its text, or None if it is unknown
    rubric_file: str = ""
    sources: list[str] = []
    students: list[str] = []
    overrides_file: str = ""
    overrides_text: str = ""
    override_bases: dict[str, OverrideBasis] = {}  # by student id
    feedback_digests: dict[str, str] = {}  # by page path
    returned_pages: list[str] = []  # of the students in feedback.zip

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="sorted"))


def read_run_state(output_directory: Path, earlier_rows: GradeRows) -> RunState:
    path = output_directory / STATE_FILE_NAME
    if not path.exists() and earlier_rows:
        return _migrate_format_1(earlier_rows, (output_directory / "gradebook.csv").exists())
    if not path.exists():
        return RunState(rubric=(DEFAULT_RUBRIC_NAME, ""))
    try:
        state = msgspec.json.decode(path.read_bytes(), type=RunState)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}): choose another --out") from error
    if state.format > FORMAT_VERSION:
        raise UsageError(f"{path} was written by a newer pcalab: use that, or choose another --out")
    state.format = FORMAT_VERSION  # the earlier ones only lack some fields
    return state


def _migrate_format_1(rows: GradeRows, has_gradebook: bool) -> RunState:
    """Format 1 has no state file. Its grades.csv shows whether the default points were used."""
    graded_rows, points = [row for row in rows if row["score"]], Rubric().points
    is_default = all(float(row["max_score"]) == sum(points.values()) for row in rows)
    for row in graded_rows:
        is_default &= all(float(row.get(i, 0)) in (0, points[i] / 2, points[i]) for i in points)
    fractions = {row["id"]: float(row["score"]) / float(row["max_score"]) for row in graded_rows}
    return RunState(
        rubric=(DEFAULT_RUBRIC_NAME, "") if is_default else None,
        students=[row["id"] for row in rows],
        fractions=fractions if has_gradebook else {},
    )


def select_rubric(path: Path | None, state: RunState, output_directory: Path) -> Rubric:
    """Return the rubric at `path`, or else the remembered one, and record it in `state`."""
    if path:
        rubric = read_rubric(path)
        state.rubric, state.rubric_file = (rubric.name, rubric.text), str(path.resolve())
        return rubric
    if state.rubric is None:
        message = f"the results in {output_directory} were marked with other points"
        raise UsageError(f"{message}: add --rubric FILE")
    rubric = Rubric(*state.rubric)
    file = Path(state.rubric_file or rubric.name)
    if file.is_file() and not read_rubric(file).has_same_values(rubric):
        raise UsageError(
            f"{file} was edited after the results in {output_directory} were marked with it. To "
            f"mark them with it as it is now, add --rubric {file}"
        )
    return rubric


def record_students(
    state: RunState, sources: list[Path], students: list[Student], output_directory: Path
) -> None:
    """Raise UsageError instead if the run would drop students who have results."""
    paths, ids = [str(path.resolve()) for path in sources], [student.id for student in students]
    dropped_ids = sorted(set(state.students) - set(ids))
    # Removing a few files from the same directory is deliberate. A zip is replaced as a whole.
    is_same_directory = state.sources == paths and all(map(Path.is_dir, sources))
    if dropped_ids and not (is_same_directory and len(dropped_ids) <= len(students)):
        earlier = [path for path in state.sources if path not in paths] or ["EARLIER_DOWNLOAD"]
        command = ["pcalab", "grade", *earlier, *map(str, sources), "--out", str(output_directory)]
        join_command = subprocess.list2cmdline if os.name == "nt" else shlex.join
        raise UsageError(
            f"{output_directory} holds results for {len(dropped_ids)} student(s) who are not in "
            f"this source, such as {dropped_ids[0]}. Choose another --out, or grade both, with "
            f"the same options:\n  {join_command(command)}"
        )
    state.sources, state.students = paths, ids
