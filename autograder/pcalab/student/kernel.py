"""The state of the notebook: its class, the cell that last defined it, and the saved file."""

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from pcalab.names import CLASS_NAME

START_DIRECTORY = Path.cwd()  # a student's code may change the working directory
# Written into this kernel's outputs, which identifies its notebook under any file name.
KERNEL_TOKEN = secrets.token_hex(8)


@dataclass
class ClassCell:
    """The cell with a `class MyPCA` statement that ran last."""

    source: str = ""
    error: BaseException | None = None  # if it prevented all or part of the definition
    cls: object = None


class_cell = ClassCell()


def get_namespace() -> dict[str, Any]:
    shell = get_ipython()
    return shell.user_ns if shell else {}


def record_cell(result: Any) -> None:
    """An IPython post_run_cell callback."""
    source = result.info.raw_cell if result else ""
    if re.search(rf"(?m)^\s*class\s+{CLASS_NAME}\b", source) and "%%writefile" not in source:
        cls = get_namespace().get(CLASS_NAME)
        error = result.error_before_exec or result.error_in_exec
        is_incomplete = cls is class_cell.cls or isinstance(error, SyntaxError)
        class_cell.error = error if is_incomplete else None
        class_cell.source, class_cell.cls = source, cls


def find_saved_notebook() -> Path | None:
    """Return the newest notebook that holds this kernel's token, or else the one it started in."""
    name = get_namespace().get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    named = [path for path in (Path(name), START_DIRECTORY / Path(name).name) if path.is_file()]
    paths = [*named, *START_DIRECTORY.glob("*.ipynb")]
    marked = [path for path in paths if KERNEL_TOKEN.encode() in path.read_bytes()]
    return max(marked or named, key=os.path.getmtime, default=None)
