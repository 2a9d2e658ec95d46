"""The Linux sandbox: resource limits, Landlock, an unprivileged user and seccomp."""

import ctypes
import errno
import fcntl
import os
import resource
import sys
from collections.abc import Iterator
from tempfile import TemporaryFile

import numpy
import pyseccomp as seccomp
from landlock import FSAccess, Ruleset
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

from pcalab.worker.config import SandboxPolicy

MB = 2**20
LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
CLONE_THREAD = 0x10000
# Every other system call is denied, including those for sockets, processes, signals and modes.
ALLOWED_SYSTEM_CALLS = """
    access brk chdir clock_getres clock_gettime clock_nanosleep close dup dup2 dup3 exit exit_group
    faccessat faccessat2 fdatasync flock fstat fstatfs fsync ftruncate futex getcwd getdents
    getdents64 getegid geteuid getgid getpid getppid getrandom getrusage gettid gettimeofday getuid
    lseek lstat madvise mbind mkdir mkdirat mmap mprotect mremap munmap nanosleep newfstatat
    pause poll ppoll pread64 pselect6 pwrite64 read readlink readlinkat readv rename renameat
    renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_getaffinity
    sched_yield select set_robust_list sigaltstack stat statfs statx sysinfo time times umask uname
    unlink unlinkat write writev
"""


class SockFprog(ctypes.Structure):
    _fields_ = (("instruction_count", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class LinuxSandbox:
    """Rules that the fork server builds once and that each of its workers applies."""

    def __init__(self, policy: SandboxPolicy, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._worker_uid = _select_worker_uid(policy)
        self._file_rules = _build_file_rules(policy) if policy.mechanism == "landlock" else None
        with TemporaryFile() as bpf_file:  # compiling the filter takes longer than a fork
            _build_system_call_filter().export_bpf(bpf_file)
            bpf_file.seek(0)
            instructions = bpf_file.read()
        self._system_call_filter = SockFprog(len(instructions) // 8, instructions)

    def restrict_files(self) -> None:
        _limit_resources(self._memory_mb)
        if self._file_rules:
            if "threadpoolctl" in sys.modules:  # it reads which libraries this process has loaded
                self._maps_fd = os.open("/proc/self/maps", os.O_PATH)  # keeps the inode alive
                self._file_rules.allow("/proc/self/maps", rules=FSAccess.READ_FILE)
            self._file_rules.apply()
            # The ruleset is shared, so an open descriptor could widen later workers' rules.
            os.close(self._file_rules._fd)
        if self._worker_uid is not None:
            _set_user(self._worker_uid)

    def restrict_system_calls(self) -> None:
        program = ctypes.byref(self._system_call_filter)
        if LIBC.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0):
            raise OSError(ctypes.get_errno(), "the kernel rejected PR_SET_NO_NEW_PRIVS")
        if LIBC.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0):
            raise OSError(ctypes.get_errno(), "the kernel rejected the seccomp filter")


def _select_worker_uid(policy: SandboxPolicy) -> int | None:
    """Return `policy.worker_uid` if that user can run the libraries, or None to keep the user.

    Raises PermissionError if it cannot and there is no Landlock, because root would be unconfined.
    """
    if policy.worker_uid is None:
        return None
    problem = _probe_user(policy.worker_uid)
    if not problem:
        os.chown(".", policy.worker_uid, policy.worker_uid)
        return policy.worker_uid
    if policy.mechanism == "landlock":
        return None
    raise PermissionError(f"the worker's user {policy.worker_uid} cannot run Python: {problem}")


def _probe_user(uid: int) -> str:
    """Return the error that a child process running as `uid` meets, or an empty string."""
    paths = list(_iter_library_files())
    read_fd, write_fd = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            _set_user(uid)
            os.stat(os.getcwd())
            for path in paths:
                os.close(os.open(path, os.O_RDONLY))
            numpy.linalg.svd(numpy.eye(2) - numpy.eye(2).mean(axis=0))
        except Exception as error:
            os.write(write_fd, str(error).encode())
        finally:
            os._exit(0)
    os.close(write_fd)
    os.waitpid(pid, 0)
    with open(read_fd, encoding="utf-8") as pipe:
        return pipe.read()


def _iter_library_files() -> Iterator[str]:
    """Yield one file of each importable package. An installer gives all of them the same mode."""
    for directory in filter(os.path.isdir, sys.path):
        yield directory
        for name in os.listdir(directory):
            path = os.path.join(directory, name)
            if not name.endswith((".py", ".so")):
                path = os.path.join(path, "__init__.py")
            if "pcalab" not in name and os.path.exists(path):
                yield path


def _set_user(uid: int) -> None:
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)


def _limit_resources(memory_mb: int) -> None:
    requested_limits = {
        resource.RLIMIT_DATA: memory_mb * MB,
        resource.RLIMIT_AS: (memory_mb + 2048) * MB,  # libraries map far more than they use
        resource.RLIMIT_FSIZE: 16 * MB,
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in requested_limits.items():
        hard_limit = resource.getrlimit(kind)[1]
        if hard_limit != resource.RLIM_INFINITY:
            limit = min(limit, hard_limit)
        resource.setrlimit(kind, (limit, limit))


def _build_file_rules(policy: SandboxPolicy) -> Ruleset:
    rules = Ruleset()
    rules.allow(*policy.directories, rules=FSAccess.READ_FILE | FSAccess.READ_DIR)
    rules.allow(*policy.files, rules=FSAccess.READ_FILE)
    rules.allow(*policy.listable_directories, rules=FSAccess.READ_DIR)
    rules.allow(os.devnull, rules=FSAccess.all_file())
    rules.allow(".")  # the temporary directory
    return rules


def _build_system_call_filter() -> seccomp.SyscallFilter:
    rules = seccomp.SyscallFilter(ERRNO(errno.EACCES))
    for name in ALLOWED_SYSTEM_CALLS.split():
        rules.add_rule(ALLOW, name)
    # Old versions of Landlock allow O_TRUNC on a file that is opened read-only.
    for name, flags_index in (("open", 1), ("openat", 2)):
        rules.add_rule(ALLOW, name, Arg(flags_index, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            rules.add_rule(ALLOW, name, Arg(flags_index, MASKED_EQ, os.O_ACCMODE, mode))
    # Not F_SETOWN, which makes the kernel signal another process.
    for command in (fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL):
        rules.add_rule(ALLOW, "fcntl", Arg(1, EQ, command))
    rules.add_rule(ALLOW, "prlimit64", Arg(2, EQ, 0))  # reading a limit, not setting one
    rules.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # so that libc starts threads through clone
    return rules
