"""Selects the files that count, for a student who uploaded several times."""

from pcalab.lms.plain import SUBMISSION_NAME_PATTERN
from pcalab.lms.students import Claim
from pcalab.submission.files import FileEntry, read_entries
from pcalab.submission.source_files import find_class_file_names

type ClaimedFile = tuple[FileEntry, Claim]


def select_counted_files(files: list[ClaimedFile]) -> list[ClaimedFile]:
    """Return the latest upload that has a class, with the latest version of each helper module."""
    files = [(entry, claim) for entry, claim in files if claim.file]
    if len({claim.attempt for _, claim in files}) <= 1:
        return files
    with_class = [claim for entry, claim in files if find_class_file_names(read_entries([entry]))]
    with_code = [claim for _, claim in files if SUBMISSION_NAME_PATTERN.fullmatch(claim.file)]
    attempt = max(claim.attempt for claim in with_class or with_code or [c for _, c in files])
    selected = {claim.file: (entry, claim) for entry, claim in files if claim.attempt == attempt}
    class_file_names = {claim.file for claim in with_class}
    for entry, claim in sorted(files, key=lambda file: file[1].attempt) if with_class else ():
        if claim.file.lower().endswith(".py") and claim.file not in class_file_names:
            selected[claim.file] = entry, claim
    return list(selected.values())
