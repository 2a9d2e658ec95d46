"""Describes an exception in a response, with the names that a typo may have been meant for."""

import builtins
import re
from traceback import walk_tb
from types import FrameType, ModuleType

import numpy

from pcalab.diagnosis.exceptions import ExecutionError, describe_exception, get_variables
from pcalab.submission.similar_names import suggest_names
from pcalab.worker.protocol import HOOKS_NAME, Response, sanitize_error

COMMON_KEYWORDS = "axis full_matrices compute_uv keepdims rowvar ddof dtype n_components reverse"
REMOVED_NAME_PATTERN = re.compile(r"`np\.(\w+)` was .*?[uU]se `([\w.]+)`")  # NumPy's own message


def is_student_frame(frame: FrameType) -> bool:
    return HOOKS_NAME in frame.f_globals


def describe_student_error(error: BaseException) -> ExecutionError:
    try:
        return sanitize_error(describe_exception(error, is_student_frame))
    except Exception:  # student code defines __str__ and __dict__
        return ExecutionError("exception")


def report_error(error: BaseException, response: Response) -> None:
    response.error = describe_student_error(error)
    response.is_os_error = isinstance(error, OSError)
    frames = [frame for frame, _ in walk_tb(error.__traceback__) if is_student_frame(frame)]
    if frames:
        response.missing_name, suggestions = _suggest_replacements(error, frames[-1])
        response.suggestions = [name for name in suggestions if name.isascii()][:4]


def _suggest_replacements(error: BaseException, frame: FrameType) -> tuple[str, list[str]]:
    if keyword := re.search(r"unexpected keyword argument '(\w+)'", str(error)):
        names = re.findall(r"Did you mean '(\w+)'", str(error))
        names += suggest_names(keyword[1], COMMON_KEYWORDS.split())
        return f"{keyword[1]}=", [f"{name}=" for name in dict.fromkeys(names)]
    if removed := REMOVED_NAME_PATTERN.search(str(error)):
        return f".{removed[1]}", [removed[2]]
    name = getattr(error, "name", None)
    if not isinstance(error, NameError | AttributeError) or not isinstance(name, str):
        return "", []
    variables = get_variables(frame)
    instance = variables.get("self")
    in_scope = [*variables, *(f"self.{member}" for member in dir(instance) if instance is not None)]
    in_scope = list(dict.fromkeys(in_scope))
    numpy_paths = _find_numpy_paths(name, frame)
    if isinstance(error, NameError):
        names = suggest_names(name, [*in_scope, *frame.f_globals, *vars(builtins)])
        return name, names[:3] + numpy_paths
    if error.obj is instance:
        names = suggest_names(f"self.{name}", in_scope)
    elif numpy_paths:  # `X.median` names another function, so it is no misspelling of `X.mean`
        names = numpy_paths if isinstance(error.obj, ModuleType) else []
    else:
        names = [f".{member}" for member in suggest_names(name, dir(error.obj))]
    return f".{name}", names


def _find_numpy_paths(name: str, frame: FrameType) -> list[str]:
    alias = next((key for key, value in frame.f_globals.items() if value is numpy), "np")
    modules = {alias: numpy, f"{alias}.linalg": numpy.linalg}
    return [f"{path}.{name}" for path, module in modules.items() if name in vars(module)]
