"""Decides which LMS a download comes from, and whether its top level is students or sections."""

from collections import Counter, defaultdict
from copy import replace
from pathlib import Path, PurePosixPath

from pcalab.errors import UsageError
from pcalab.lms import plain
from pcalab.lms.interface import Lms
from pcalab.lms.registry import SUPPORTED_LMSS
from pcalab.lms.students import Claims, Student
from pcalab.submission.files import FileEntry, read_entries
from pcalab.submission.source_files import find_class_file_names

HANDOUT_FILE_NAMES = {"my_pca.py", "pca.ipynb"}
SAMPLE_SIZE = 20
MIN_SECTIONED_STUDENTS = 4


def detect_layout(entries: list[FileEntry]) -> tuple[Lms, list[FileEntry], Claims]:
    """Return the LMS, `entries` without the directories that wrap downloads, and their claims."""
    while True:
        if recognized := _detect_lms(entries):
            return recognized[0], entries, recognized[1]
        inner = [replace(entry, name=entry.name.partition("/")[2]) for entry in entries]
        if (recognized := _detect_lms(inner)) and _has_shared_directory(
            entries, inner, recognized[1]
        ):
            inner = [new if new.name else old for old, new in zip(entries, inner, strict=True)]
            return recognized[0], inner, recognized[1]
        is_wrapped = len(_get_top_names(entries)) == 1 and all(entry.name for entry in inner)
        if not is_wrapped or _is_single_submission(inner):
            return plain.LMS, entries, plain.assign_files(entries)
        entries = inner


def _detect_lms(entries: list[FileEntry]) -> tuple[Lms, Claims] | None:
    """Return the LMS whose layout at least half of the top level follows, and its claims."""
    options = [(lms, lms.assign_files(entries)) for lms in SUPPORTED_LMSS]
    lms, claims = max(options, key=lambda option: len(_get_top_names(list(option[1]))))
    claimed_names = _get_top_names(list(claims))
    submitted_names = claimed_names | _get_top_names(list(plain.assign_files(entries)))
    return (lms, claims) if claims and 2 * len(claimed_names) >= len(submitted_names) else None


def _has_shared_directory(entries: list[FileEntry], inner: list[FileEntry], claims: Claims) -> bool:
    """Return whether a top-level directory holds several students' files, as a section's does."""
    ids_by_directory = defaultdict(set)
    for entry, inner_entry in zip(entries, inner, strict=True):
        for claim in claims.get(inner_entry, [])[:1]:
            ids_by_directory[entry.name.partition("/")[0]].add(claim.id)
    return any(len(ids) > 1 for ids in ids_by_directory.values())


def verify_one_student_each(students: list[Student], source: Path) -> None:
    """Raise UsageError if the directories or zips of a plain download look like sections.

    A section holds classes under several names, which are not the handout's or another section's.
    """
    sample = students[:: len(students) // SAMPLE_SIZE + 1]
    names_by_student = {student.id: _find_submission_names(student) for student in sample}
    counts = Counter(name for names in names_by_student.values() for name in names)
    sections = {}
    for student_id, names in names_by_student.items():
        if len(unique_names := sorted(name for name in names if counts[name] == 1)) > 1:
            sections[student_id] = unique_names
    is_common = 2 * len(sections) >= len(sample) > 1
    if is_common and sum(map(len, sections.values())) >= MIN_SECTIONED_STUDENTS:
        section, examples = next(iter(sections.items()))
        raise UsageError(
            f"{source} is ambiguous: '{section}' holds classes under {len(examples)} names, such "
            f"as '{examples[0]}' and '{examples[1]}', so it may be a section and not a student. "
            "Give each section's folder or zip as a source of its own: pcalab grade SECTION... "
            "If each is one student's work, leave one file with a class in each"
        )


def _find_submission_names(student: Student) -> set[str]:
    """Return the names of the files or directories that separate the classes of `student`."""
    if len(student.entries) == 1 and not student.entries[0].name.lower().endswith(".zip"):
        return set()
    paths = [name.split("/") for name in find_class_file_names(read_entries(student.entries))]
    for parts in zip(*paths, strict=False):
        if len(set(parts)) > 1:
            return {PurePosixPath(part).stem for part in parts if part not in HANDOUT_FILE_NAMES}
    return set()


def _is_single_submission(entries: list[FileEntry]) -> bool:
    """Return whether `entries`, a download's only directory, are one student's and not a class."""
    if len(entries) == 1:
        return not any(lms.assign_files(entries) for lms in SUPPORTED_LMSS)
    others = [entry for entry in entries if entry.name not in HANDOUT_FILE_NAMES]
    if len(others) == len(entries):
        return False
    # The handout may be among a class's work, so the other files decide.
    others = [entry for entry in others if not entry.name.startswith("pcalab/")]
    return not any(find_class_file_names(read_entries([entry])) for entry in others)


def _get_top_names(entries: list[FileEntry]) -> set[str]:
    return {entry.name.partition("/")[0] for entry in entries}
