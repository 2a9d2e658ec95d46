"""Canvas. A download is flat: <name>[_LATE]_<user id>_<attachment id>_<file>."""

import re
import unicodedata
from collections import Counter
from copy import replace
from functools import cached_property

from pcalab.archives import create_zip
from pcalab.grading.result import GradingResult
from pcalab.lms.csv_table import CsvTable, Row
from pcalab.lms.gradebook import Gradebook, UploadRow
from pcalab.lms.interface import FEEDBACK_PAGE_NAME, Lms
from pcalab.lms.students import Claim, Claims, Student
from pcalab.reporting.annotation import annotate_file
from pcalab.submission.files import MAX_FILE_BYTES, SOURCE_SUFFIX_PATTERN, FileEntry, read_entries

IDS_PATTERN = re.compile(r"(?=_(\d+)_(\d+)_(.+))", re.DOTALL)
ANONYMOUS_PATTERN = re.compile(r"(LATE_)?anon_([A-Za-z0-9]+)_(\d+)_(.+)")
TEXT_ENTRY_PATTERN = re.compile(r"(.*?)(_?LATE)?_(\d+|(?<=anon_)\w+)_((?:text|link)\.html)")
REPEAT_SUFFIX_PATTERN = re.compile(
    r"-(\d{1,3}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)"
)
UPLOAD_NAME_PATTERN = re.compile(r"(?<![^_])(?=((?P<user_id>[^_]+)_\d+_.*))", re.DOTALL)
IGNORED_TITLE_PATTERN = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)")
TEST_STUDENT_NAMES = ("studenttest", "student, test", "test student")


def assign_files(entries: list[FileEntry]) -> Claims:
    splits = {e: list(IDS_PATTERN.finditer(e.name.partition("/")[0])) for e in entries}
    # Names and file names may hold digits too. The unambiguous ones show how long the ids are.
    lengths = Counter(_get_id_lengths(ms[0]) for ms in splits.values() if len(ms) == 1)
    usual_lengths = lengths.most_common(1)[0][0] if lengths else None
    claims = {}
    for entry, matches in splits.items():
        top, slash, inner_path = entry.name.partition("/")
        best = min(matches, key=lambda match: _rank_split(match, usual_lengths), default=None)
        if claim := _parse_name(top, best):
            claims[entry] = replace(claim, file=claim.file + slash + inner_path)
    if not _has_consistent_ids(claims):
        return {}
    return {
        entry: [] if claim.name in TEST_STUDENT_NAMES else [claim]
        for entry, claim in _remove_repeat_suffixes(claims).items()
    }


def _get_id_lengths(split: re.Match[str]) -> tuple[int, int]:
    return len(split[1]), len(split[2])


def _rank_split(split: re.Match[str], usual_lengths: tuple[int, int] | None) -> tuple[bool, int]:
    """Return a key that is least for the split that most likely holds the two ids."""
    follows_late = split.string[: split.start()].endswith("_LATE")
    lengths = _get_id_lengths(split)
    if usual_lengths is None:
        return not follows_late, int(min(lengths) < 3)
    return not follows_late, sum(abs(a - b) for a, b in zip(lengths, usual_lengths, strict=True))


def _parse_name(file_name: str, split: re.Match[str] | None) -> Claim | None:
    if match := ANONYMOUS_PATTERN.fullmatch(file_name):
        return Claim(match[2], "anon", match[4], is_late=bool(match[1]), attachment_id=match[3])
    if match := TEXT_ENTRY_PATTERN.fullmatch(file_name):
        return Claim(match[3], match[1], match[4], is_late=bool(match[2]), attachment_id="0")
    if not split or not _is_single_word(prefix := file_name[: split.start()]):
        return None
    name = prefix.removesuffix("_LATE")
    return Claim(split[1], name, split[3], is_late=name != prefix, attachment_id=split[2])


def _is_single_word(name: str) -> bool:
    """Canvas keeps only the letters, digits, underscores, accents and joiners of a name."""
    categories = map(unicodedata.category, name)
    return bool(name) and all(c[0] in "LMN" or c in ("Pc", "Cf") for c in categories)


def _has_consistent_ids(claims: dict[FileEntry, Claim]) -> bool:
    """Return False if a date was taken for the ids, as in ana_2027_01_hw.py."""
    uploads = {entry.name.partition("/")[0]: claim for entry, claim in claims.items()}.values()
    ids, people = {claim.id for claim in uploads}, {(claim.id, claim.name) for claim in uploads}
    attachment_ids = {claim.attachment_id for claim in uploads}
    return len(ids) == len(people) and (len(ids) > 1 or len(attachment_ids) == len(uploads))


def _remove_repeat_suffixes(claims: dict[FileEntry, Claim]) -> dict[FileEntry, Claim]:
    """Canvas renames a second helpers.py to helpers-1.py. But part-1.py and part-2.py are two."""
    renamed = {e: replace(c, file=REPEAT_SUFFIX_PATTERN.sub("", c.file)) for e, c in claims.items()}
    counts = Counter((claim.id, claim.file) for claim in renamed.values())
    return claims | {entry: c for entry, c in renamed.items() if counts[c.id, c.file] == 1}


class CanvasGradebook(Gradebook):
    lms_name = "Canvas"
    upload_menu = "Grades, Import"
    maximum_source = "Points Possible row"
    id_titles = ("ID", "SIS User ID", "SIS Login ID", "Integration ID")
    mark_title_pattern = re.compile(r"(.*\S)\s*\((\d+)\)")

    @staticmethod
    def matches_table(table: CsvTable) -> bool:
        return "id" in table.titles and table.find_column("Student", "LastName") is not None

    @cached_property
    def _points_row(self) -> Row | None:
        for row in self.table.rows:
            if any(cell.casefold().split() == ["points", "possible"] for cell in row):
                return row
        return None

    def is_student_row(self, row: Row) -> bool:
        is_test_student = self.get_name(row).casefold() in TEST_STUDENT_NAMES
        return super().is_student_row(row) and not is_test_student and row is not self._points_row

    def get_maximum(self, row: Row, column: int) -> str:
        return self._points_row[column] if self._points_row else ""

    def find_column_problem(self, column: int) -> str:
        if match := IGNORED_TITLE_PATTERN.search(self.table.header[column]):
            return (
                f"Canvas's import ignores a column whose title contains '{match[0]}'. Rename the "
                "assignment, and export the gradebook again"
            )
        return ""

    def get_shared_ids(self, row: Row) -> list[str]:
        return super().get_shared_ids(row)[1:]

    def select_upload_columns(self, column: int) -> list[int]:
        """Canvas requires this order."""
        names = ("Student", "LastName", "FirstName")
        return [*self.find_columns(*names, *self.id_titles, "Root Account", "Section"), column]

    def create_upload(self, rows: list[UploadRow], column: int) -> CsvTable:
        table = super().create_upload(rows, column)
        return replace(table, delimiter=";") if self.table.delimiter == ";" else table


def create_feedback_files(student: Student, result: GradingResult, page: str) -> dict[str, bytes]:
    """Canvas shows a returned file under the submitted one's name, so the type has to be equal."""
    # A class that `%%writefile` writes is graded under another name than its notebook's.
    code_files = [line.location.file for line in result.code]
    graded_file = result.file if result.file in code_files or not code_files else code_files[0]
    entries = [e for e in student.entries if "/" not in e.original_path and e.size < MAX_FILE_BYTES]
    entries.sort(key=lambda entry: not f"{graded_file}/".startswith(f"{entry.name}/"))
    for entry in entries:
        name = _create_upload_name(entry.original_path, student.id)
        if name and entry.name.lower().endswith(".zip"):
            return {name: create_zip({FEEDBACK_PAGE_NAME: page.encode()})}
        if name and (SOURCE_SUFFIX_PATTERN.search(entry.name) or entry.name == graded_file):
            data = read_entries([entry]).contents.get(entry.name, b"")
            return {name: annotate_file(entry.name, data, result)}
    return {}


def _create_upload_name(download_name: str, user_id: str) -> str:
    """Canvas takes the first two numbers for the ids, so any in the student's name are removed."""
    for match in UPLOAD_NAME_PATTERN.finditer(download_name):
        if match["user_id"] == user_id:
            return re.sub(r"(?<![^_])\d+_", "", download_name[: match.start()]) + match[1]
    return ""


LMS = Lms(
    CanvasGradebook.lms_name,
    assign_files,
    CanvasGradebook,
    create_feedback_files,
    feedback_menu="the assignment, Re-Upload Submissions",
)
