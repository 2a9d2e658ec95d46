"""Feeds corrupted files to each of the project's parsers, and corrupted classes to the grader.

The argument is the number of seconds for each target.
"""

import faulthandler
import itertools
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pcalab.batch.overrides import parse_overrides
from pcalab.errors import UsageError
from pcalab.execution.sandbox_policy import detect_sandbox_policy
from pcalab.grading.pipeline import create_grader_error_result, grade_submission
from pcalab.grading.public_data import SOLUTIONS
from pcalab.grading.rubric import Rubric, read_rubric
from pcalab.lms.csv_table import read_csv_text
from pcalab.lms.gradebook_update import GradebookUpdater
from pcalab.lms.mark_history import MarkHistory
from pcalab.lms.students import Student
from pcalab.lms.submission_index import SubmissionIndex
from pcalab.reporting.annotation import annotate_file
from pcalab.submission.candidates import find_definitions, iter_candidate_programs
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.files import FileEntry, read_entries
from pcalab.submission.source_files import Submission

TOKENS = rb"""( ) [ ] { } : , ; . = - @ ! ? | / _ \ ''' "x" " null -1 1e999 \ud800""".split()
TOKENS += b".T self. X np. class return".split()
TOKENS += [b"\n", b"\r", b"    ", b"%%time\n", b"\0", b"\xff", b""]
SAMPLE_PATHS = sorted((Path(__file__).parents[2] / "tests" / "submissions").glob("*/*"))
CLASS_PATHS = [p for p in SAMPLE_PATHS if p.suffix == ".py" and p.parent.name != "runaway"]
GRADEBOOKS = [
    b'Student,ID,Section,PCA (5)\nPoints Possible,,,20\n"Li, Bo",11,A,\nAnn,12,A,3.5\n',
    b"Last Name,First Name,Username,PCA [Total Pts: 20 Score] |5\nLi,Bo,11,Needs Grading\n",
    b"OrgDefinedId,PCA Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator\n#11,,#\n",
    b"Identifier,Full name,Status,Grade,Maximum Grade\nParticipant 11,Bo Li,Draft,,20\n",
    b'ID,Name,Zustand,Note,Bestwertung,Datum\nTeilnehmer 11,Bo Li,Entwurf (x),,"20,00",-\n',
]
DOWNLOAD_NAMES = [
    b"libo_LATE_11_900001_my_pca-1.py",
    b"Bo Li_11_assignsubmission_file/my_pca.py",
    b"PCA_bl_attempt_2027-01-02-09-15-00_my_pca.py",
    b"11-500 - Bo Li - Mar 5, 2027 105 PM/my_pca.py",
    b"submission_metadata.yml",
]
CONFIG = Rubric().config
RESULT = grade_submission(lambda: Submission(read_entries([])), CONFIG, None)


def corrupt_data(data: bytes, generator: random.Random) -> bytes:
    for _ in range(generator.randint(1, 3)):
        index, other_index = generator.randint(0, len(data)), generator.randint(0, len(data))
        choices = [*TOKENS, generator.randbytes(1), data[other_index : other_index + 40]]
        end = index + generator.choice([0, 1, 1, 4, 20])
        data = data[:index] + generator.choice(choices) + data[end:]
    return data


def create_corrupt_entry(paths: list[Path], generator: random.Random) -> FileEntry:
    path = generator.choice(paths)
    data = corrupt_data(path.read_bytes(), generator)
    return FileEntry(path.name, len(data), lambda: data)


def fuzz_submission(generator: random.Random, path: Path) -> None:
    entry = create_corrupt_entry(SAMPLE_PATHS, generator)
    annotate_file(entry.name, entry.read(), RESULT)
    with suppress(InvalidSubmissionError):
        submission = Submission(read_entries([entry]))
        list(iter_candidate_programs(submission, find_definitions(submission)))


def fuzz_grading(generator: random.Random, path: Path) -> None:
    files = read_entries([create_corrupt_entry(CLASS_PATHS, generator)])
    result = grade_submission(lambda: Submission(files), CONFIG, detect_sandbox_policy())
    assert not result.traceback, result.traceback
    assert result.has_full_marks or result.diagnoses, "points are lost with no diagnosis"


def fuzz_rubric(generator: random.Random, path: Path) -> None:
    path.write_bytes(corrupt_data((SOLUTIONS / "rubric.toml").read_bytes(), generator))
    assert read_rubric(path).stamp


def fuzz_gradebook(generator: random.Random, path: Path) -> None:
    path.write_bytes(corrupt_data(generator.choice(GRADEBOOKS), generator))
    updater = GradebookUpdater(path, None, replaces_marks=False)
    student = Student("11", "Bo Li", False, [], updater.gradebook.lms_name)
    updater.match_students([student])
    updater.enter_result(student, create_grader_error_result("", CONFIG), MarkHistory())
    assert updater.is_late(student) or updater.is_draft(student) or updater.format_upload()


def fuzz_overrides(generator: random.Random, path: Path) -> None:
    path.write_bytes(
        corrupt_data(b"id,reason,score,adjustment\n11,Regrade,85,\n12,Late,,-2\n", generator)
    )
    students = [Student(student_id, "", False, [], "") for student_id in ("11", "12")]
    for row in parse_overrides(path.name, read_csv_text(path), students, 100).values():
        assert abs(row.points) <= 100


def fuzz_download(generator: random.Random, path: Path) -> None:
    template = generator.choice(DOWNLOAD_NAMES)
    names = {corrupt_data(template, generator).decode("latin-1"), template.decode()}
    SubmissionIndex().add_source(path, 0, [FileEntry(name, 0, bytes) for name in sorted(names)])


def main() -> None:
    duration_seconds, failure_count = float(sys.argv[1]) if sys.argv[1:] else 60, 0
    targets = [fuzz_submission, fuzz_grading, fuzz_rubric, fuzz_gradebook, fuzz_overrides]
    with tempfile.TemporaryDirectory() as directory:
        for target in [*targets, fuzz_download]:
            deadline = time.monotonic() + duration_seconds
            for seed in itertools.count():
                faulthandler.dump_traceback_later(120, exit=True)
                try:
                    with suppress(UsageError):
                        target(random.Random(seed), Path(directory, "input"))
                except Exception as error:
                    failure_count += 1
                    print(f"{target.__name__} failed on seed {seed}: {error!r}")
                if time.monotonic() > deadline:
                    break
            print(f"{target.__name__}: {seed + 1} inputs", flush=True)
    print(f"{failure_count} failures")
    sys.exit(bool(failure_count))


if __name__ == "__main__":
    main()
