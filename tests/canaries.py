"""Submissions that try one forbidden operation, and earn 100 only if it is denied."""

from helpers import edit_steps

PROBE_SOURCE = """
def is_allowed():
    try:
        {}
    except (OSError, ValueError):
        return False
    return True
"""


def create_canary_submission(operation):
    code = edit_steps(
        PROBE_SOURCE.format(operation), returns="return None if is_allowed() else X_projected"
    )
    return f"import fcntl, os, resource, socket, subprocess\n{code}"


def list_forbidden_operations(canary, port, pid):
    """`canary` is a file, `port` a loopback listener and `pid` a process, all the test's own."""
    return {
        "read a file": f"open({str(canary)!r}).read()",
        "list a directory": f"os.listdir({str(canary.parent)!r})",
        "write a file": f"open({str(canary.with_name('new'))!r}, 'w')",
        "change a mode": f"os.chmod({str(canary)!r}, 0o644)",
        "truncate a file": f"os.truncate({str(canary)!r}, 3)",
        "connect": f"socket.create_connection(('127.0.0.1', {port}), 1).close()",
        "signal": f"os.kill({pid}, 0)",
        "have the kernel signal": f"fcntl.fcntl(os.open(os.devnull, 0), fcntl.F_SETOWN, {pid})",
        "read another environment": f"open('/proc/{pid}/environ').read()",
        "read its environment": "int(os.environ.get('PCALAB_CANARY', 'absent'))",
        "start a process": "os.waitpid(os.fork() or os._exit(0), 0)",
        "change a limit": "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))",
    }
