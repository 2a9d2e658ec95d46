"""A proxy that lets the checks call a class in a worker as if it were in this process."""

from functools import partial
from typing import Any

import numpy as np

from pcalab.comparison import MISSING, NONE, Array, NonArray, Value
from pcalab.execution.session import EMPTY_HISTORY, FIT_ATTRIBUTES, Call, History, Session
from pcalab.worker.protocol import FUNCTION, Response, SerializedValue


class RemoteError(Exception):
    """The last call of `history` raised in the worker, or the worker was stopped."""

    def __init__(self, history: History, response: Response) -> None:
        super().__init__(history.call.method)
        self.history, self.response = history, response


class RemoteFactory:
    """Creates the estimators of one run of a check, which share one sequence of calls."""

    def __init__(self, session: Session, namespace: str = "") -> None:
        self.session, self.namespace, self.history = session, namespace, EMPTY_HISTORY
        self.queries: list[History] = []  # every response that the check has depended on
        self._instance_count = 0

    def __call__(self, k: int) -> RemoteEstimator:
        self._instance_count += 1
        return RemoteEstimator(self, k, self._instance_count - 1)

    def query(self, history: History) -> Response:
        self.queries.append(history)
        response = self.session.execute(history)
        if response.error:
            raise RemoteError(history, response)
        return response


class RemoteEstimator:
    def __init__(self, factory: RemoteFactory, k: int, instance_index: int) -> None:
        self._factory = factory
        self._fit_call = Call(k, "fit", instance_index, namespace=factory.namespace)
        self._previous_result: Value = NONE

    def fit(self, X: Array) -> None:
        self._call_method("fit", X)

    def transform(self, X: Array) -> Value:
        return self._call_method("transform", X)

    def __getattr__(self, name: str) -> Any:
        history = self._factory.history
        if name not in FIT_ATTRIBUTES or history.call != self._fit_call:
            history = history.extend(self._fit_call._replace(method="", attribute=name))
            self._factory.query(history)
        value = self._factory.session.get_attribute(history, name)
        if value is MISSING:
            raise AttributeError(name)
        if value is FUNCTION and name not in FIT_ATTRIBUTES:
            return partial(self._call_method, name)
        return None if value is NONE else value

    def _call_method(self, method: str, X: Array | None = None) -> Value:
        factory = self._factory
        factory.history = factory.history.extend(self._fit_call._replace(method=method), X)
        response = factory.query(factory.history)
        _copy_mutation(response.mutated_argument, X)
        _copy_mutation(response.mutated_result, self._previous_result)
        result = response.result.value if response.result else NONE
        self._previous_result = result if isinstance(result, NonArray) else result.copy()
        return self._previous_result


def _copy_mutation(mutated: SerializedValue | None, target: Value | None) -> None:
    """Repeat on `target` a change that the class made to its copy of that array."""
    if mutated and isinstance(target, np.ndarray):
        value = mutated.value
        has_same_shape = isinstance(value, np.ndarray) and value.shape == target.shape
        target[...] = value if has_same_shape else target + 1
