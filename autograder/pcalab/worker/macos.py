"""The macOS sandbox, which uses Seatbelt."""

import ctypes
import json
import os

from pcalab.worker.config import SandboxPolicy

# What Python and NumPy query. kern.procargs2 is excluded, because it exposes the arguments and
# the environment of the user's other processes.
SYSCTL_PREFIXES = ("hw.", "machdep.cpu.", "kern.os")
SYSCTL_NAMES = (
    "kern.argmax",
    "kern.hostname",
    "kern.maxfilesperproc",
    "kern.usrstack64",
    "kern.version",
    "sysctl.proc_translated",
    "vm.pagesize",
)


def build_profile(policy: SandboxPolicy, temp_directory: str) -> str:
    """Return a Seatbelt profile that denies everything except `policy` and `temp_directory`."""
    literal_paths = policy.files + policy.listable_directories
    rules = [
        "(version 1)",
        "(deny default)",
        "(deny process-info*)",
        "(allow process-info* (target self))",
        "(allow file-read-metadata)",
        *_format_rules("sysctl-read", "sysctl-name-prefix", SYSCTL_PREFIXES),
        *_format_rules("sysctl-read", "sysctl-name", SYSCTL_NAMES),
        *_format_rules("file-read* file-map-executable", "subpath", policy.directories),
        *_format_rules("file-read* file-map-executable", "literal", literal_paths),
        *_format_rules("file-read* file-write*", "literal", ("/dev/null",)),
        *_format_rules("file-read* file-write*", "subpath", (temp_directory,)),
    ]
    return "\n".join(rules)


def _format_rules(operations: str, filter_kind: str, names: tuple[str, ...]) -> list[str]:
    """Return one rule for each of `names`, because a rule is limited to 65,535 bytes."""
    quoted_names = [json.dumps(name, ensure_ascii=False) for name in names]
    return [f"(allow {operations} ({filter_kind} {name}))" for name in quoted_names]


def apply_sandbox(policy: SandboxPolicy) -> None:
    profile = build_profile(policy, os.path.realpath(".")).encode()
    message = ctypes.c_char_p()
    if ctypes.CDLL(None).sandbox_init(profile, ctypes.c_uint64(0), ctypes.byref(message)):
        raise OSError(f"Seatbelt rejected the profile: {message.value!r}")
