"""Blackboard. A download is flat: <assignment>_<username>_attempt_<time>_<file>, and receipts."""

import re
from html import escape

from pcalab.lms.csv_table import CsvTable, Row
from pcalab.lms.gradebook import Gradebook, UploadRow
from pcalab.lms.interface import Lms, match_entry_names
from pcalab.lms.students import Claim, Claims
from pcalab.reporting.plain_text import format_returned_report
from pcalab.submission.files import MAX_FILE_BYTES, FileEntry
from pcalab.text import decode_text, sanitize_text

PATH_PATTERN = re.compile(
    r"(?P<stem>[^/]+)_(?P<word>[^/_\d]+)_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))"
)
RECEIPT_PATTERN = re.compile(r"[^:\n]{1,30}[:\uff1a] *(.*?) *\(([^()\n]+)\)\s*$", re.MULTILINE)
TITLE_PATTERN = re.compile(r"(.*?)\s*(?:\[[^][]*\])?\s*\|(\d+)")
# The last brackets, as in "PCA [Week 3] [Total Pts: 20 Score] |502".
POINTS_PATTERN = re.compile(
    r"\[(?P<label>[^][\d]*)(?P<maximum>[\d.,]+)(?P<display_type>[^][]*)\]\s*\|\d+\s*$"
)
# The display types other than Score, in the languages that share these stems.
TRANSLATED_DISPLAY_PATTERN = re.compile(
    r"%|(pe|po|pou)rcent|pro[czs]ent|процент|lett?(er|r)|buchstabe|te[xk]s?t|/", re.IGNORECASE
)
TRANSLATED_USERNAME_COLUMN = 2  # it follows the two names


def assign_files(entries: list[FileEntry]) -> Claims:
    matches = match_entry_names(PATH_PATTERN, entries)
    # "attempt" is translated. Another word is accepted only if receipts have it too.
    words = {"attempt", *(match["word"] for match in matches.values() if not match["file"])}
    matches = {entry: match for entry, match in matches.items() if match["word"] in words}
    people = {}
    for entry, match in matches.items():
        is_receipt = not match["file"] and entry.size < MAX_FILE_BYTES
        if is_receipt and (person := RECEIPT_PATTERN.match(decode_text(entry.read()))):
            people[match["stem"]] = sanitize_text(person[2]), sanitize_text(person[1])
    # Both the assignment and a username may hold underscores. Receipts show where one ends.
    titles = [stem.removesuffix(user) for stem, (user, _) in people.items() if stem.endswith(user)]
    prefix = _find_common_prefix(titles or [match["stem"] for match in matches.values()])
    claims = {}
    for entry, match in matches.items():
        username = match["stem"].removeprefix(prefix)
        person_fields = people.get(match["stem"], (username, username))
        time = tuple(map(int, match["time"].split("-")))
        claims[entry] = [Claim(*person_fields, match["file"] or "", time)]
    return claims


def _find_common_prefix(stems: list[str]) -> str:
    """Return the longest prefix of all `stems` that ends in an underscore."""
    prefix = ""
    for words in zip(*(stem.split("_")[:-1] for stem in stems), strict=False):
        if len(set(words)) > 1:
            break
        prefix += f"{words[0]}_"
    return prefix


class BlackboardGradebook(Gradebook):
    lms_name = "Blackboard"
    upload_menu = "Grade Center, Work Offline, Upload"
    id_titles = ("Username", "Student ID")
    mark_title_pattern = TITLE_PATTERN

    @staticmethod
    def matches_table(table: CsvTable) -> bool:
        has_usernames = "username" in table.titles or len(table.header) > TRANSLATED_USERNAME_COLUMN
        return has_usernames and any(map(TITLE_PATTERN.fullmatch, table.titles))

    def get_lms_id(self, row: Row) -> str:
        if "username" in self.table.titles:
            return self.table.get_cell(row, "Username")
        return row[TRANSLATED_USERNAME_COLUMN].strip()

    def get_shared_ids(self, row: Row) -> list[str]:
        return [self.get_lms_id(row), self.table.get_cell(row, "Student ID")]

    def get_name(self, row: Row) -> str:
        return super().get_name(row) if "username" in self.table.titles else f"{row[1]} {row[0]}"

    def get_maximum(self, row: Row, column: int) -> str:
        match = POINTS_PATTERN.search(self.table.header[column])
        return match["maximum"] if match else ""

    def find_column_problem(self, column: int) -> str:
        match = POINTS_PATTERN.search(self.table.header[column])
        if not match or not (display_type := match["display_type"].strip()):
            return ""
        is_points = not TRANSLATED_DISPLAY_PATTERN.search(display_type)
        if "total pts" in match["label"].casefold():  # a grading schema may have any name
            is_points = display_type.casefold() == "score"
        if is_points:
            return ""
        return (
            f"its display type is {display_type}, so Blackboard may not read the marks as points. "
            "In Edit Column Information, set Primary Display to Score, and download it again"
        )

    def is_unmarked(self, cell: str) -> bool:
        """A state such as "Needs Grading" is translated, but has several words and no number."""
        return super().is_unmarked(cell) or (len(cell.split()) > 1 and not re.search(r"\d", cell))

    def is_draft(self, row: Row, column: int) -> bool:
        return row[column].strip().casefold() == "in progress"

    def select_key_columns(self) -> list[int]:
        return self.find_columns("Username") or [TRANSLATED_USERNAME_COLUMN]

    def select_upload_columns(self, column: int) -> list[int]:
        if "username" in self.table.titles:
            return sorted({*self.find_columns("Last Name", "First Name", "Username"), column})
        return sorted({0, 1, TRANSLATED_USERNAME_COLUMN, column})

    def create_upload(self, rows: list[UploadRow], column: int) -> CsvTable:
        table = super().create_upload(rows, column)
        table.header += ["Feedback to Learner", "Feedback Format"]
        for cells, row in zip(table.rows, rows, strict=True):
            cells += [escape(format_returned_report(row.result), quote=False), "SMART_TEXT"]
        return table


LMS = Lms(BlackboardGradebook.lms_name, assign_files, BlackboardGradebook, has_shared_ids=True)
