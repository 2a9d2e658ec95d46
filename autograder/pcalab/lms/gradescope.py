"""Gradescope's Export Submissions: a directory for each submission, and a file of submitters."""

from typing import Any

import yaml

from pcalab.errors import UsageError
from pcalab.lms.interface import Lms
from pcalab.lms.students import Claim, Claims
from pcalab.submission.files import FileEntry
from pcalab.text import sanitize_text

METADATA_FILE_NAME = "submission_metadata.yml"


def assign_files(entries: list[FileEntry]) -> Claims:
    claims: Claims = {entry: [] for entry in entries if entry.name == METADATA_FILE_NAME}
    if not claims:
        return {}
    submitters: dict[str, list[tuple[str, str]]] = {}
    for metadata in claims:
        submitters |= _read_submitters(metadata)
    for entry in entries:
        directory, _, file = entry.name.partition("/")
        if file:
            people = submitters.get(directory) or [(directory, directory)]
            claims[entry] = [Claim(i, name, file, directory=directory) for i, name in people]
    return claims


def _read_submitters(metadata: FileEntry) -> dict[str, list[tuple[str, str]]]:
    """Return the id and the name of each submitter, by directory."""
    submitters = {}
    try:
        # The base loader keeps every value as text, so an id keeps its leading zeros.
        for directory, submission in yaml.load(metadata.read(), yaml.CBaseLoader).items():
            submitters[directory] = [
                (
                    _get_field(p, ":sid") or _get_field(p, ":email") or directory,
                    _get_field(p, ":name"),
                )
                for p in submission[":submitters"]
            ]
    except (yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"{metadata.name} is damaged ({error}); export it again") from error
    return submitters


def _get_field(person: dict[str, Any], key: str) -> str:
    value = person.get(key, "")
    return "" if value in ("null", "~") else sanitize_text(value)


LMS = Lms("Gradescope", assign_files, has_shared_ids=True)
