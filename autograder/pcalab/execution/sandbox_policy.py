"""Detects which sandbox this machine offers, and computes what a worker may read."""

import ctypes
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from pcalab.execution.interpreter import PACKAGE_DIRECTORY, get_library_paths
from pcalab.worker.config import SandboxMechanism, SandboxPolicy

WORKER_UID = 61327  # belongs to no account, so it owns no file
LINUX_SYSTEM_PATHS = """
    /lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /etc/localtime /usr/share/zoneinfo
    /dev/urandom /proc/cpuinfo /sys/devices/system/cpu /sys/fs/cgroup
"""
MACOS_SYSTEM_PATHS = """
    /usr/lib /System/Library /System/Volumes/Preboot/Cryptexes /etc/localtime /usr/share/zoneinfo
    /dev/urandom /opt/homebrew/Cellar /usr/local/Cellar
"""
RuleKind = Literal["directory", "file", "listing"]


@cache
def detect_sandbox_policy() -> SandboxPolicy | None:
    """Return the policy that needs no change to file permissions, or None if there is none."""
    if sys.platform == "darwin":
        return _build_policy("seatbelt", MACOS_SYSTEM_PATHS, None)
    if not (has_seccomp() and has_landlock()):
        return None
    return _build_policy("landlock", LINUX_SYSTEM_PATHS, WORKER_UID if os.geteuid() == 0 else None)


def has_landlock() -> bool:
    try:
        from landlock import landlock_abi_version

        return bool(landlock_abi_version() > 0)
    except Exception:  # not Linux, an old kernel, or disabled
        return False


def has_seccomp() -> bool:
    try:
        ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return False
    return True


def _build_policy(
    mechanism: SandboxMechanism, system_paths: str, worker_uid: int | None
) -> SandboxPolicy:
    paths = [f"{sys.base_prefix}/lib", f"{sys.base_prefix}/lib64", *system_paths.split()]
    for library_path in get_library_paths():
        paths += [library_path, *_iter_symlink_targets(library_path)]
    roots = {Path(path).resolve() for path in paths if os.path.exists(path)}
    # Every installed pcalab holds the answers, and other interpreters' packages are not needed.
    excluded = {PACKAGE_DIRECTORY}
    for root in roots:
        excluded.update(root.glob("pcalab"), set(root.glob("python*/*-packages")) - roots)
    excluded_paths = set(map(str, excluded))
    rules: dict[RuleKind, set[str]] = {"directory": set(), "file": set(), "listing": set()}
    for root in roots:
        for kind, path in iter_read_rules(str(root), excluded_paths):
            rules[kind].add(path)
    return SandboxPolicy(
        mechanism,
        directories=tuple(sorted(rules["directory"])),
        files=tuple(sorted(rules["file"])),
        listable_directories=tuple(sorted(rules["listing"])),
        worker_uid=worker_uid,
    )


def _iter_symlink_targets(library_path: str) -> Iterator[str]:
    """Yield where each package really is, if an installer such as uv linked it from a cache."""
    if not os.path.islink(os.path.join(library_path, "numpy", "__init__.py")):
        return
    for package in Path(library_path).iterdir():
        if "pcalab" in package.name:
            continue
        if package.is_symlink():
            yield str(package)
            continue
        link = next(filter(Path.is_symlink, package.rglob("*")), None)
        if link:
            depth = len(link.relative_to(package).parts)
            yield str(link.resolve().parents[depth - 1])


def iter_read_rules(path: str, excluded_paths: set[str]) -> Iterator[tuple[RuleKind, str]]:
    """Yield rules that allow all of `path` except `excluded_paths`. Landlock has no deny rule."""
    if path in excluded_paths or os.path.islink(path):
        return
    if not any(excluded.startswith(path + os.sep) for excluded in excluded_paths):
        yield "directory" if os.path.isdir(path) else "file", path
        return
    yield "listing", path
    for name in os.listdir(path):
        yield from iter_read_rules(os.path.join(path, name), excluded_paths)
