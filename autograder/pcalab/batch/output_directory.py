"""Publishes a run's files together at its end, and only over files that an earlier run wrote."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from pcalab.errors import UsageError
from pcalab.lms.submission_index import MANIFEST_FILE_NAME

STAGING_DIRECTORY_NAME = ".pcalab-staging"
LOCK_FILE_NAME = ".pcalab-lock"

type Manifest = dict[str, list[str]]  # by file name, the hashes of what pcalab wrote there


class OutputDirectory:
    def __init__(self, path: Path, input_paths: list[Path]) -> None:
        self.path, self._staging_path = path, path / STAGING_DIRECTORY_NAME
        self._input_paths = {input_path.resolve() for input_path in input_paths}
        self._staged_hashes: Manifest = {}
        self.manifest: Manifest
        try:
            self.manifest = msgspec.json.decode(
                (path / MANIFEST_FILE_NAME).read_bytes(), type=Manifest
            )
        except FileNotFoundError, msgspec.DecodeError:
            self.manifest = {}  # so no existing file may be replaced

    def write_file(self, name: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        (self._staging_path / name).parent.mkdir(exist_ok=True)
        (self._staging_path / name).write_bytes(data)
        self._staged_hashes[name] = [hashlib.sha256(data).hexdigest()]

    def copy_previous_file(self, name: str) -> None:
        """Stage a file of the last run, which would otherwise be removed."""
        if self._is_own_file(name):
            self.write_file(name, (self.path / name).read_bytes())

    def commit_files(self) -> None:
        staged = self._staged_hashes
        stale = [name for name in self.manifest if name not in staged and self._is_own_file(name)]
        self.verify_replaceable([*staged, *stale])
        # Until the last file is moved, the manifest accepts both the old and the new contents.
        both = {name: staged[name] + self.manifest.get(name, []) for name in staged}
        self._write_manifest(self.manifest | both)
        for name in staged:
            (self.path / name).parent.mkdir(exist_ok=True)
            (self._staging_path / name).replace(self.path / name)
        for name in stale:
            (self.path / name).unlink()
        self._write_manifest(staged)

    def verify_replaceable(self, names: Iterable[str]) -> None:
        for name in names:
            path = self.path / name
            if not path.exists():
                continue
            if path.resolve() in self._input_paths:
                raise UsageError(f"{path} is an input, and would be replaced: choose another --out")
            try:
                path.replace(path)  # changes nothing, but fails on Windows if the file is open
            except PermissionError as error:
                raise UsageError(f"{path} is open in another program: close it") from error
            if not self._is_own_file(name):
                raise UsageError(
                    f"{path} was not written by pcalab, or was edited since. "
                    "Move it away, or choose another --out"
                )

    def _is_own_file(self, name: str) -> bool:
        path = (self.path / name).resolve()
        if not path.is_relative_to(self.path.resolve()) or path in self._input_paths:
            return False
        hashes = self.manifest.get(name, [])
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() in hashes

    def _write_manifest(self, manifest: Manifest) -> None:
        draft_path = self._staging_path / MANIFEST_FILE_NAME
        draft_path.write_text(json.dumps(manifest, indent=1, sort_keys=True))
        draft_path.replace(self.path / MANIFEST_FILE_NAME)


@contextmanager
def open_output_directory(path: Path, input_paths: list[Path]) -> Iterator[OutputDirectory]:
    """Lock `path` against other runs. The system releases the lock even if this one is killed."""
    if path.resolve() in map(Path.resolve, input_paths):
        raise UsageError("--out has to be another folder than the submissions' own")
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    lock, staging_path = FileLock(path / LOCK_FILE_NAME), path / STAGING_DIRECTORY_NAME
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise UsageError(f"another pcalab grade is writing to {path}: wait for it") from error
    try:
        shutil.rmtree(staging_path, ignore_errors=True)  # left by a run that was killed
        staging_path.mkdir()
        yield OutputDirectory(path, input_paths)
    finally:
        shutil.rmtree(staging_path, ignore_errors=True)
        lock.release()
        if is_new and not (path / MANIFEST_FILE_NAME).exists():  # the run was refused
            with suppress(OSError):
                (path / LOCK_FILE_NAME).unlink(missing_ok=True)
                path.rmdir()
