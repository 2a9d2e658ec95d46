"""The students in a download, and which files are theirs."""

from dataclasses import dataclass

from pcalab.submission.files import FileEntry


@dataclass(frozen=True)
class Claim:
    """States that a file of a download belongs to a student."""

    id: str
    name: str
    file: str  # its name within the submission; empty for a receipt
    attempt: tuple[int, ...] = ()  # sorts a student's attempts by time
    is_late: bool = False
    attachment_id: str = ""  # distinguishes files of the same name
    directory: str = ""  # distinguishes submissions that share an id


type Claims = dict[FileEntry, list[Claim]]  # an empty list marks a file of the LMS's own


@dataclass(frozen=True, eq=False)
class Student:
    id: str
    name: str
    is_late: bool
    entries: list[FileEntry]
    lms_name: str
    source_index: int = 0
    directory: str = ""  # distinguishes submissions that share an id


def format_label(name: str, student_id: str) -> str:
    return name if name == student_id else f"{name} ({student_id})".strip()
