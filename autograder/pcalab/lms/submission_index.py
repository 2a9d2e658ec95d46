"""Assigns the files of a download to students, and accounts for every other file."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pcalab.errors import UsageError
from pcalab.lms import plain
from pcalab.lms.attempts import ClaimedFile, select_counted_files
from pcalab.lms.layout_detection import detect_layout, verify_one_student_each
from pcalab.lms.students import Student
from pcalab.submission.files import (
    EMPTY_DIRECTORY_MARKER,
    IGNORED_PATH_PATTERN,
    FileEntry,
    is_path_traversal,
    list_directory_entries,
    list_zip_entries,
)

MAX_FILES = 500_000
MANIFEST_FILE_NAME = ".pcalab-files.json"  # marks a results directory


@dataclass
class SubmissionIndex:
    students: list[Student] = field(default_factory=list)
    unassigned_files: list[str] = field(default_factory=list)
    skipped_files: dict[str, str] = field(default_factory=dict)  # the reason, by file name

    @property
    def layout_names(self) -> str:
        return ", ".join(sorted({student.lms_name for student in self.students}))

    def add_source(self, source: Path, source_index: int, entries: list[FileEntry]) -> None:
        """A student who is in an earlier source too is replaced."""
        students = self._create_students(entries, source_index)
        if not students:
            raise UsageError(f"found no submissions in {source}: no .py, .ipynb, .zip or folder")
        lms_name, ids = students[0].lms_name, {student.id for student in students}
        if lms_name == plain.LMS.name:
            verify_one_student_each(students, source)
        for earlier in self.students:
            if earlier.id not in ids:
                students.append(earlier)
            # One LMS's ids mean nothing in another, but a plain file may be named by any.
            elif len({earlier.lms_name, lms_name} - {plain.LMS.name}) > 1:
                names = f"{earlier.lms_name} and {lms_name}"
                raise UsageError(f"the id {earlier.id} is used by both {names}")
            else:
                paths = [entry.original_path for entry in earlier.entries]
                self.skipped_files |= dict.fromkeys(paths, f"replaced by {source.name}")
        self.students = sorted(students, key=lambda student: (student.name.casefold(), student.id))
        self.unassigned_files.sort()

    def _create_students(self, entries: list[FileEntry], source_index: int) -> list[Student]:
        lms, entries, claims = detect_layout(self._exclude_ignored_entries(entries))
        files_by_student: dict[tuple[str, str], list[ClaimedFile]] = {}
        for entry in entries:
            if entry not in claims:
                self.unassigned_files.append(entry.name)
            elif not any(claim.file for claim in claims[entry]):
                self.skipped_files[entry.name] = "the LMS's own file"
            for claim in claims.get(entry, []):
                files_by_student.setdefault((claim.id, claim.directory), []).append((entry, claim))
        students = []
        for (student_id, directory), files in files_by_student.items():
            name, is_late = files[0][1].name, any(claim.is_late for _, claim in files)
            selected = self._select_entries(files)
            students.append(
                Student(student_id, name, is_late, selected, lms.name, source_index, directory)
            )
        return students

    def _exclude_ignored_entries(self, entries: list[FileEntry]) -> list[FileEntry]:
        """A directory that holds only ignored files is kept, as an empty one."""
        kept, directories = [], set()
        for entry in entries:
            if is_path_traversal(entry.name):
                self.unassigned_files.append(entry.name)
            elif match := IGNORED_PATH_PATTERN.search(entry.name):
                self.skipped_files[entry.name] = "by-product"
                directories.add(entry.name[: match.start()])
            else:
                kept.append(entry)
        if directories := directories - {""}:
            directories -= {str(path) for e in kept for path in PurePosixPath(e.name).parents}
        names = [f"{directory}/{EMPTY_DIRECTORY_MARKER}" for directory in sorted(directories)]
        return kept + [FileEntry(name, 0, bytes) for name in names]

    def _select_entries(self, files: list[ClaimedFile]) -> list[FileEntry]:
        """Return the files that count, under their names in the submission."""
        counted_files = dict(select_counted_files(files))
        selected: dict[str, FileEntry] = {}
        for entry, claim in files:
            if entry in counted_files:
                name = claim.file
                if name in selected:
                    name = f"{claim.attachment_id}/{name}"
                selected[name] = replace(entry, name=name, original_path=entry.name)
            elif claim.file:
                self.skipped_files[entry.name] = "another upload counts"
        return [selected[name] for name in sorted(selected)]


@contextmanager
def open_submission_index(sources: list[Path], output_directory: Path) -> Iterator[SubmissionIndex]:
    index = SubmissionIndex()
    with ExitStack() as archives:
        for source_index, source in enumerate(sources):
            entries = _list_entries(source, archives)
            entries = _exclude_results_directories(entries, source, output_directory)
            index.add_source(source, source_index, entries)
        yield index


def _list_entries(source: Path, archives: ExitStack) -> list[FileEntry]:
    if source.is_dir():
        entries = list(list_directory_entries(source))
    else:
        try:
            entries = list(list_zip_entries(archives.enter_context(zipfile.ZipFile(source))))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            message = f"{source} is not a folder or a whole zip; for one file, use check"
            raise UsageError(message) from error
    if len(entries) > MAX_FILES:
        raise UsageError(f"{source} holds more than the limit of {MAX_FILES:,} files")
    return entries


def _exclude_results_directories(
    entries: list[FileEntry], source: Path, output_directory: Path
) -> list[FileEntry]:
    """A directory with both a manifest and code is a student's, and is kept."""
    prefixes = []
    if output_directory.resolve().is_relative_to(source.resolve()):
        prefixes.append(f"{output_directory.resolve().relative_to(source.resolve()).as_posix()}/")
    code_names = [entry.name for entry in entries if entry.name.endswith((".py", ".ipynb"))]
    for entry in entries:
        if entry.name.endswith(f"/{MANIFEST_FILE_NAME}"):
            prefix = entry.name.removesuffix(MANIFEST_FILE_NAME)
            if not any(name.startswith(prefix) for name in code_names):
                prefixes.append(prefix)
    return [entry for entry in entries if not entry.name.startswith(tuple(prefixes))]
