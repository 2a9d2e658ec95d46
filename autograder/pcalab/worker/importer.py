"""Defines the class by running a submission's statements, and restricts what they import."""

import builtins
import importlib
import importlib.util
import marshal
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pcalab.names import is_allowed_module
from pcalab.worker import hooks
from pcalab.worker.error_report import describe_student_error, is_student_frame
from pcalab.worker.protocol import HOOKS_NAME, LoadRequest, Response


class SubmissionImporter:
    """A meta path finder, so that helper modules are found however they are imported."""

    def __init__(self) -> None:
        self._modules: dict[str, list[bytes]] = {}
        self._response = Response()
        sys.meta_path.insert(0, self)
        for owner, name in ((builtins, "__import__"), (importlib, "import_module")):
            setattr(owner, name, self._restrict_imports(getattr(owner, name), _raise_not_found))
        find_spec = self._restrict_imports(importlib.util.find_spec, lambda name: None)
        importlib.util.find_spec = find_spec

    def load_class(self, request: LoadRequest, response: Response) -> Any:
        for name in self._modules:
            sys.modules.pop(name, None)
        self._modules, self._response = request.modules, response
        return vars(importlib.import_module(request.main_module)).get(request.class_name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self._modules:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update({"__file__": f"{module.__name__}.py", HOOKS_NAME: hooks})
        # As in a notebook, a statement that raises loses only the names that it would bind.
        for statement in self._modules[module.__name__]:
            try:
                exec(marshal.loads(statement), vars(module))
            except BaseException as error:
                if len(self._response.load_errors) < 300:
                    self._response.load_errors.append(describe_student_error(error))
                self._response.is_os_error |= isinstance(error, OSError)

    def _restrict_imports(self, import_function: Any, reject: Callable[[str], None]) -> Any:
        """Rejects other libraries even if they are installed, so that every grader agrees."""

        def import_allowed_module(name: str, *arguments: Any, **keywords: Any) -> Any:
            root = name.partition(".")[0]
            is_allowed = not root or root in self._modules or is_allowed_module(root)
            if not is_allowed and is_student_frame(sys._getframe(1)):
                return reject(root)
            return import_function(name, *arguments, **keywords)

        return import_allowed_module


def _raise_not_found(name: str) -> None:
    raise ModuleNotFoundError(f"the library '{name}' is not available to graded code")
