"""Reports calls of scikit-learn's decompositions, and perturbs their results on request.

A class that only compares its results with scikit-learn's is unaffected by the perturbation.
"""

import sys
from inspect import unwrap
from traceback import walk_stack
from types import CodeType
from typing import Any

import numpy as np

from pcalab.diagnosis.exceptions import StackFrame
from pcalab.worker.error_report import is_student_frame
from pcalab.worker.protocol import MAX_FRAMES

MODULE_PREFIXES = ("sklearn.decomposition.", "sklearn.utils.extmath")
RETURNING_FUNCTIONS = ("fit_transform", "_fit", "randomized_svd", "_randomized_svd")
STORING_FUNCTIONS = ("fit", "partial_fit", "fit_transform", "_fit")
MONITORING_TOOL_ID = 4


class SklearnPerturbation:
    def __init__(self) -> None:
        self.frames: list[StackFrame] = []  # the student's calls that led to a decomposition
        self._relative_size = 0.0
        self._module_count = 0
        sys.monitoring.use_tool_id(MONITORING_TOOL_ID, "pcalab")
        sys.monitoring.register_callback(
            MONITORING_TOOL_ID, sys.monitoring.events.PY_RETURN, self._handle_return
        )

    def reset(self, relative_size: float) -> None:
        """Prepare for a call, and monitor any decomposition that was imported since the last."""
        self.frames, self._relative_size = [], relative_size
        if len(sys.modules) == self._module_count or "sklearn" not in sys.modules:
            return
        self._module_count = len(sys.modules)
        modules = [m for name, m in list(sys.modules.items()) if name.startswith(MODULE_PREFIXES)]
        classes = [v for module in modules for v in vars(module).values() if isinstance(v, type)]
        for owner in [*modules, *classes]:
            for name in {*RETURNING_FUNCTIONS, *STORING_FUNCTIONS} & vars(owner).keys():
                function = unwrap(vars(owner)[name])
                if getattr(function, "__module__", "").startswith(MODULE_PREFIXES):
                    event = sys.monitoring.events.PY_RETURN
                    sys.monitoring.set_local_events(MONITORING_TOOL_ID, function.__code__, event)

    def _handle_return(self, code: CodeType, offset: int, result: Any) -> None:
        frame = sys._getframe(1)
        callers = [(f, n) for f, n in walk_stack(frame) if is_student_frame(f)][:MAX_FRAMES]
        self.frames = [StackFrame(f.f_code.co_filename, n) for f, n in reversed(callers)]
        self.frames = self.frames or [StackFrame("", 0)]  # the class inherits the method
        arrays: list[Any] = []
        if code.co_name in RETURNING_FUNCTIONS:
            arrays += result[:3] if isinstance(result, tuple) else [result]
        if code.co_name in STORING_FUNCTIONS:
            estimator = frame.f_locals.get("self")
            arrays += [getattr(estimator, name, None) for name in ("components_", "eigenvectors_")]
        for array in arrays if self._relative_size else []:
            if isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.flags.writeable:
                size = max(self._relative_size, 4 * float(np.finfo(array.dtype).eps))
                array *= 1 + size * np.cos(np.arange(array.size)).reshape(array.shape)
