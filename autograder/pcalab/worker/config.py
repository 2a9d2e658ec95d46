"""The configuration that a new Python process receives before it becomes a worker."""

from typing import Literal

from msgspec import Struct

# "permissions" is a separate user plus seccomp, for a Linux kernel without Landlock.
SandboxMechanism = Literal["landlock", "seatbelt", "permissions"]


class SandboxPolicy(Struct, frozen=True):
    """What sandboxed code may read, in addition to its temporary directory."""

    mechanism: SandboxMechanism
    directories: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    listable_directories: tuple[str, ...] = ()  # their entries' names are readable, not the entries
    worker_uid: int | None = None  # the unprivileged user to try, if the grader runs as root


class WorkerConfig(Struct, frozen=True):
    sandbox_policy: SandboxPolicy | None
    memory_mb: int
    preloaded_modules: tuple[str, ...]  # imported before the submission's time limit applies
    data_tables: tuple[tuple[str, str], ...]  # for pcalab.data, whose files are unreadable
