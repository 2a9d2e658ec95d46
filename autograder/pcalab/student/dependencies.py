"""Warns about what a live class takes from its kernel, which the grader may not have."""

import dis
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pcalab.diagnosis.public_data import load_public_data
from pcalab.names import is_allowed_module
from pcalab.student.kernel import START_DIRECTORY


def iter_dependency_warnings(cls: type) -> Iterator[str]:
    for base in cls.__mro__[1:-1]:
        yield from _iter_module_warnings(base.__module__)
    pending: list[Any] = [member for base in cls.__mro__ for member in vars(base).values()]
    seen = set()
    while pending:
        function = pending.pop()
        is_own = isinstance(function, FunctionType) and function.__module__ == cls.__module__
        if is_own and function not in seen:
            seen.add(function)
            yield from _iter_code_warnings(function.__code__, function.__globals__, pending)


def _iter_code_warnings(
    code: CodeType, namespace: dict[str, Any], used: list[Any]
) -> Iterator[str]:
    """Yield the warnings for `code`, and append each global value that it reads to `used`."""
    value = None
    for instruction in dis.get_instructions(code):
        owner, value, name = value, None, instruction.argval
        if isinstance(name, CodeType):
            yield from _iter_code_warnings(name, namespace, used)
        elif instruction.opname == "IMPORT_NAME":
            yield from _iter_module_warnings(name)
        elif instruction.opname == "LOAD_ATTR" and isinstance(owner, ModuleType):
            value = vars(owner).get(name)
            if owner.__name__ == "numpy" and name not in load_public_data().numpy_names:
                yield f"The grader's version of NumPy has no `np.{name}`."
        elif instruction.opname == "LOAD_GLOBAL" and name in namespace:
            value = namespace[name]
            used.append(value)
            is_constant = name.isupper() and len(name) > 1
            if not (is_constant or callable(value) or isinstance(value, ModuleType)):
                yield f"The class reads `{name}` from the notebook, and the grader may lack it."
        if module := inspect.getmodule(value):
            yield from _iter_module_warnings(module.__name__)


def _iter_module_warnings(name: str) -> Iterator[str]:
    root = name.partition(".")[0]
    file = getattr(sys.modules.get(root), "__file__", None)
    if name.startswith("sklearn.decomposition"):
        yield "The class uses scikit-learn's decomposition. Results that come from it earn 0."
    elif file and root != "__main__" and Path(file).parent == START_DIRECTORY:
        yield f"The class uses `{Path(file).name}`, so hand that in too."
    elif root != "__main__" and not is_allowed_module(root):
        yield f"The class uses `{root}`, which the grader does not allow."
