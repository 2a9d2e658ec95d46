"""Calls the methods of a student's class, and reports the results."""

import sys
from annotationlib import Format
from collections.abc import Callable
from contextlib import suppress
from inspect import isfunction, ismethod, signature
from typing import Any

from numpy import ndarray

from pcalab.checks import create_estimator
from pcalab.comparison import MISSING, Array, Value, to_value
from pcalab.worker import hooks
from pcalab.worker.error_report import report_error
from pcalab.worker.perturbation import SklearnPerturbation
from pcalab.worker.protocol import (
    FUNCTION,
    NO_STATEMENT_INDEX,
    CallRequest,
    Response,
    SerializedValue,
    serialize_value,
)


class ArraySnapshot:
    def __init__(self, array: Array) -> None:
        self._array, self._contents = array, (array.shape, array.tobytes())

    def serialize_if_mutated(self) -> SerializedValue | None:
        if (self._array.shape, self._array.tobytes()) == self._contents:
            return None
        return serialize_value(to_value(self._array))


class MethodDispatcher:
    def __init__(self) -> None:
        self.classes: dict[int, Any] = {}
        self._instances: dict[int, Any] = {}
        self._previous_result: ArraySnapshot | None = None
        self._perturbation = SklearnPerturbation()

    def dispatch(self, request: CallRequest) -> Response:
        response = Response()
        if request.is_first_call:
            self._instances, self._previous_result = {}, None
        self._perturbation.reset(request.perturbation)
        try:
            if request.instance_index not in self._instances:
                self._instances[request.instance_index] = self._construct(request)
            if request.method:
                self._call_method(request, response)
        except BaseException as error:
            report_error(error, response)
            response.is_constructor_error = request.instance_index not in self._instances
        instance = self._instances.get(request.instance_index)
        for name in request.attribute_names:  # also after an error, for localization
            response.attributes[name] = serialize_value(_read_attribute(instance, name))
        response.sklearn_frames = self._perturbation.frames
        return response

    def _construct(self, request: CallRequest) -> Any:
        cls = self.classes[request.class_id]
        if not request.forces_constructor:
            return create_estimator(cls, request.k)
        instance = object.__new__(cls)
        with suppress(Exception):
            _call_with_inferred_arguments(instance.__init__, request.k, request.k)
        with suppress(AttributeError):
            instance.n_components = request.k
        return instance

    def _call_method(self, request: CallRequest, response: Response) -> None:
        instance, arguments = self._instances[request.instance_index], []
        if request.argument:
            X = request.argument.to_array().astype("int64" if request.is_integer else "float64")
            X.flags.writeable = not request.is_read_only
            arguments.append(X)
        snapshots = list(map(ArraySnapshot, arguments))
        if request.trace:
            result = _call_traced(request, instance, arguments, response)
        else:
            result = _call_method(request, instance, arguments)
        if snapshots:
            response.mutated_argument = snapshots[0].serialize_if_mutated()
        if self._previous_result:
            response.mutated_result = self._previous_result.serialize_if_mutated()
        self._previous_result = ArraySnapshot(result) if isinstance(result, ndarray) else None
        if not request.attribute_names:  # what fit returns is ignored
            response.result = serialize_value(to_value(result))


def _call_method(request: CallRequest, instance: Any, arguments: list[Array]) -> Any:
    method = getattr(instance, request.method)
    if request.infers_arguments:
        return _call_with_inferred_arguments(method, arguments[0], request.k)
    return method(*arguments)


def _call_traced(
    request: CallRequest, instance: Any, arguments: list[Array], response: Response
) -> Any:
    assert request.trace
    options, result = request.trace, None
    hooks.active_tracer = tracer = hooks.Tracer(request.method, instance, options, response)
    if options.captures_callees:
        sys.setprofile(tracer.capture_callee)
    try:
        if NO_STATEMENT_INDEX not in options.skipped:
            result = _call_method(request, instance, arguments)
    finally:
        sys.setprofile(None)
        hooks.active_tracer = None
    for overrides in options.overrides.values():  # again, in case the method returned early
        for variable, value in overrides.items():
            if variable.startswith("self."):
                tracer.set_attribute(variable, value)
    return options.result.to_array().copy() if options.result else result


def _read_attribute(instance: Any, name: str) -> Value:
    try:
        member = getattr(instance, name)
    except Exception:
        return MISSING
    is_method = ismethod(member) or isfunction(getattr(type(instance), name, None))
    return FUNCTION if is_method else to_value(member)


def _call_with_inferred_arguments(function: Callable[..., Any], first_argument: Any, k: int) -> Any:
    """Call `function` with `first_argument`, and with `k` for each other required parameter."""
    arguments: dict[str, Any] = {}
    for name, parameter in signature(function, annotation_format=Format.STRING).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            continue
        if not arguments:
            arguments[name] = first_argument
        elif parameter.default is parameter.empty:
            arguments[name] = k
    return function(**arguments)
