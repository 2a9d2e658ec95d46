"""A download that comes from no LMS: a directory or a file for each student."""

import re

from pcalab.lms.interface import Lms
from pcalab.lms.students import Claim, Claims
from pcalab.submission.files import FileEntry

SUBMISSION_NAME_PATTERN = re.compile(r"(.+?)\.(py|ipynb|zip)(?![a-z]).*", re.IGNORECASE)


def assign_files(entries: list[FileEntry]) -> Claims:
    claims = {}
    for entry in entries:
        directory, _, file = entry.name.partition("/")
        if file:
            claims[entry] = [Claim(directory, directory, file)]
        elif match := SUBMISSION_NAME_PATTERN.fullmatch(entry.name):
            claims[entry] = [Claim(match[1], match[1], entry.name)]
    return claims


LMS = Lms("files and folders", assign_files, has_shared_ids=True)
