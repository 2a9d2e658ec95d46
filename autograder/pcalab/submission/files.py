"""Lists and reads a submission: one file, a directory or a zip. Nothing is extracted."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

from pcalab.text import CONTROL_CHARACTER_PATTERN

MB = 2**20
MAX_FILE_BYTES = 50 * MB
MAX_TOTAL_BYTES = 200 * MB
MAX_FILES = 2000
MAX_DIRECTORY_DEPTH = 20
MAX_ZIP_DEPTH = 3

ZIP_MAGIC = b"PK\x03\x04"
EMPTY_DIRECTORY_MARKER = "(an empty folder)"  # a placeholder entry, so that the directory is listed
UTF8_FLAG = 0x800
IGNORED_PATH_PATTERN = re.compile(
    r"(^|/)(\.[^/.][^/]*|__MACOSX|__pycache__|site-packages|node_modules|Thumbs\.db|desktop\.ini"
    r"|__zip_filename__)(/|$)"
)
# Browsers and editors add .txt or .json, or drop the suffix altogether.
CODE_FILE_PATTERN = re.compile(r"\.(py|ipynb|txt|json|zip)(?![a-z])|(^|/)[^./]+$", re.IGNORECASE)
SOURCE_SUFFIX_PATTERN = re.compile(r"\.(py|ipynb)$", re.IGNORECASE)


@dataclass(frozen=True)
class FileEntry:
    name: str  # a relative path with forward slashes
    size: int
    read: Callable[[], bytes]
    original_path: str = ""  # in the LMS's download


@dataclass
class SubmissionFiles:
    """The files of a submission that may hold code, with zips opened."""

    contents: dict[str, bytes] = field(default_factory=dict)
    unread_files: dict[str, str] = field(default_factory=dict)  # the reason, by file name


def read_submission_path(path: Path) -> SubmissionFiles:
    if path.is_dir():
        return read_entries(list_directory_entries(path))
    entry = FileEntry(_escape_name(path.name), path.stat().st_size, path.read_bytes)
    return read_entries([entry], is_single_file=True)


def list_directory_entries(directory: Path, prefix: str = "") -> Iterator[FileEntry]:
    try:
        items = sorted(os.scandir(directory), key=lambda item: item.name)
        sizes = [item.stat(follow_symlinks=False).st_size for item in items]
    except OSError:
        if not prefix:
            raise
        yield FileEntry(f"{prefix}(the folder)", 0, partial(_raise_listing_error, directory))
        return
    if prefix and not items:
        yield FileEntry(prefix + EMPTY_DIRECTORY_MARKER, 0, bytes)
    for item, size in zip(items, sizes, strict=True):
        name = prefix + _escape_name(item.name)
        if item.is_file(follow_symlinks=False):
            yield FileEntry(name, size, Path(item).read_bytes)
        elif item.is_dir(follow_symlinks=False) and _should_enter_directory(name):
            yield from list_directory_entries(Path(item), f"{name}/")
        else:  # a symlink could lead to a classmate's work, and a pipe could block forever
            yield FileEntry(name, 0, bytes)


def list_zip_entries(archive: zipfile.ZipFile) -> Iterator[FileEntry]:
    names = archive.namelist()
    parents = {name[: slash.start()] for name in names for slash in re.finditer(r"[/\\].", name)}
    for member in archive.infolist():
        name = member.filename
        with suppress(UnicodeError):  # many programs write UTF-8 without setting its flag
            if not member.flag_bits & UTF8_FLAG:
                name = name.encode("cp437").decode()
        name = _escape_name(name.replace("\\", "/")).removeprefix("./")
        if not name.endswith("/"):
            yield FileEntry(name, member.file_size, partial(_decompress_member, archive, member))
        elif member.filename.rstrip("/\\") not in parents:
            yield FileEntry(name + EMPTY_DIRECTORY_MARKER, 0, bytes)


def read_entries(entries: Iterable[FileEntry], is_single_file: bool = False) -> SubmissionFiles:
    """Read `entries`, recording those that fail. A single file is read whatever its name."""
    reader = EntryReader()
    reader.add_entries(entries, reads_all=is_single_file)
    return reader.files


class EntryReader:
    """Counts a submission's files and bytes across its nested zips."""

    def __init__(self) -> None:
        self.files = SubmissionFiles()
        self._file_count = self._byte_count = 0

    def add_entries(
        self,
        entries: Iterable[FileEntry],
        prefix: str = "",
        depth: int = 0,
        reads_all: bool = False,
    ) -> None:
        code_entries = [e for e in entries if reads_all or _is_possible_code_file(e.name)]
        code_entries.sort(key=lambda e: (not SOURCE_SUFFIX_PATTERN.search(e.name), e.size))
        for entry in code_entries:
            name = prefix + entry.name
            self._file_count += 1
            if reason := _find_exceeded_limit(entry, self._file_count, self._byte_count, depth):
                self.files.unread_files[name] = f"{name} {reason}."
                if self._file_count > MAX_FILES:
                    return
                continue
            self._byte_count += entry.size
            try:
                data = entry.read()
                archive = data.startswith(ZIP_MAGIC) and zipfile.ZipFile(io.BytesIO(data))
            except Exception as error:  # zipfile raises many types for a damaged archive
                self.files.unread_files[name] = f"{name} is damaged or locked ({error})."
                continue
            if archive:
                self.add_entries(list_zip_entries(archive), f"{name}/", depth + 1)
            else:
                self.files.contents[name] = data


def is_path_traversal(name: str) -> bool:
    return ".." in PurePosixPath(name).parts or bool(re.match(r"/|[A-Za-z]:/", name))


def _escape_name(name: str) -> str:
    """Percent-encode control characters and invalid bytes, so that names stay distinct."""
    return CONTROL_CHARACTER_PATTERN.sub(lambda match: f"%{ord(match[0]) % 0xDC00:02X}", name)


def _raise_listing_error(directory: Path) -> bytes:
    """Repeat the failed listing of `directory`, so that it is reported like an unreadable file."""
    for item in os.scandir(directory):
        item.stat(follow_symlinks=False)
    return b""


def _is_possible_code_file(name: str) -> bool:
    return (
        bool(CODE_FILE_PATTERN.search(name))
        and not IGNORED_PATH_PATTERN.search(name)
        and EMPTY_DIRECTORY_MARKER not in name
    )


def _should_enter_directory(name: str) -> bool:
    return not IGNORED_PATH_PATTERN.search(name) and name.count("/") < 2 * MAX_DIRECTORY_DEPTH


def _decompress_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile bounds its output only for these two methods, and only when given a size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not compressed in the usual way")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _find_exceeded_limit(entry: FileEntry, file_count: int, total_bytes: int, depth: int) -> str:
    limits = {
        "has a path that leads outside the submission": is_path_traversal(entry.name),
        f"is larger than the limit of {MAX_FILE_BYTES // MB} MB": entry.size > MAX_FILE_BYTES,
        f"takes the submission past its limit of {MAX_TOTAL_BYTES // MB} MB": (
            total_bytes + entry.size > MAX_TOTAL_BYTES
        ),
        f"is past the limit of {MAX_FILES} files": file_count > MAX_FILES,
        f"is nested deeper than the limit of {MAX_DIRECTORY_DEPTH} folders": (
            entry.name.count("/") > MAX_DIRECTORY_DEPTH
        ),
        f"is past the limit of {MAX_ZIP_DEPTH} zips in one another": depth > MAX_ZIP_DEPTH,
    }
    return next((reason for reason, is_exceeded in limits.items() if is_exceeded), "")
