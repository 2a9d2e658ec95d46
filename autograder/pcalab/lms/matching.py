"""Compares the ids and names in a download with those in a gradebook."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable

from pcalab.lms.students import Student

type Matches = dict[Student, list[int]]  # indexes of student rows; several only for a team


def match_by_id(columns: list[list[str]], students: list[Student]) -> Matches:
    """Match by the column that holds the most of their ids. Columns that tie have to agree."""
    ids = {student: normalize_id(student.id) for student in students}
    indexes = [build_index(map(normalize_id, column)) for column in columns]
    counts = [sum(student_id in index for student_id in ids.values()) for index in indexes]
    best = [index for index, count in zip(indexes, counts, strict=True) if count == max(counts)]
    matches = {}
    for student, student_id in ids.items():
        rows = {row for index in best for row in index.get(student_id, [])}
        if len(rows) == 1:
            matches[student] = list(rows)
    return matches


def build_index[Key: Hashable](keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Return the positions of each of `keys` that is not empty."""
    index = defaultdict(list)
    for position, key in enumerate(keys):
        if key:
            index[key].append(position)
    return dict(index)


def split_name(name: str) -> tuple[str, ...]:
    """Return the words of `name`, without the characters that an LMS drops from a file name."""
    name = unicodedata.normalize("NFC", name).casefold()
    name = re.sub(r"""[\\/:*?"<>|&`'.]""", "", name)
    return tuple(re.sub(r"[_,]", " ", name).split())


def normalize_id(text: str) -> str:
    """A spreadsheet drops an id's leading zeros, or adds ".0". Brightspace adds a "#"."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text.strip().lstrip("#").casefold())
